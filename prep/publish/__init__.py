"""`prep publish`: a built dataset to a bucket or another folder, or to the Hub."""
