"""`prep stats`: what a tokenizer costs per byte, by language."""
