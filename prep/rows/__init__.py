"""From documents to rows: normalise, tokenise, pack and mask."""
