"""What each tokenizer, step, format and interface costs for each MB of text, worst first."""
