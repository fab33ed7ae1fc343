"""SentencePiece and Hugging Face tokenizers behind one interface, and training a vocabulary."""
