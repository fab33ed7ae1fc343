"""Which documents are kept: filters, edits, decontamination, dedup and the token budget."""
