"""What people read about a dataset: the summary, the HTML report and the printed commands."""
