"""Ids from the `tokenizers` library itself, and a tiny vocabulary."""

import tokenizers

WORDPIECES = "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "##s", "."])


def library(path):
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def ids_of(tokenizer, documents):
    return [tokenizer.encode(document, add_special_tokens=False).ids for document in documents]
