"""How fields are distributed in a corpus: histograms, and the largest domains."""
