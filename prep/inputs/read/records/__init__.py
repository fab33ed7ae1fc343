"""What the formats with fields share: which field is the text, and how records become batches."""
