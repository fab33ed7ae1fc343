"""Records and batches as the models of `transformers` take them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prep.errors import UsageError
from prep.loader.features import Features

IGNORED_LABEL = -100  # As in PyTorch's cross entropy.


def features(batch: Features, boundaries: Features) -> Features:
    """From our own features. Its causal models shift the labels themselves."""
    ids, is_real = batch["input_ids"], batch["input_mask"]
    found = {"input_ids": ids, "attention_mask": is_real}
    if "target_ids" in batch:
        found["labels"] = np.where(is_real, ids, IGNORED_LABEL)
        if boundaries:  # They keep documents apart by `position_ids`, but only if given no mask.
            del found["attention_mask"]
            found["labels"][boundaries["position_ids"] == 0] = IGNORED_LABEL
    else:
        is_used = batch["masked_lm_weights"] > 0
        found["labels"] = np.full_like(ids, IGNORED_LABEL)
        places = np.nonzero(is_used)[0], batch["masked_lm_positions"][is_used]
        found["labels"][places] = batch["masked_lm_ids"][is_used]
    return {name: column.astype(np.int64) for name, column in (found | boundaries).items()}


def collate(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A batch of tensors, with all that each kind of attention needs to keep documents apart.

    Eager and SDPA attention go by `position_ids`, but only with no mask and no cache.
    FlashAttention does so only for a batch of one row, so it is told where each document starts.
    """
    import torch

    names = [name for name in records[0] if name != "document_ids"]
    batch: dict[str, Any] = {
        name: torch.from_numpy(np.stack([record[name] for record in records])) for name in names
    }
    if "attention_mask" in batch:  # It has no boundaries.
        return batch
    if "position_ids" not in batch:
        raise UsageError(
            "This model takes no position_ids, so it cannot keep packed documents apart. Drop "
            "boundaries, and build with --packing document."
        )
    positions = batch["position_ids"].flatten()
    starts = (positions == 0).nonzero().flatten()
    bounds = torch.cat([starts, torch.tensor([len(positions)])]).to(torch.int32)
    longest = int(bounds.diff().max())
    return batch | {
        "use_cache": False,
        "cu_seq_lens_q": bounds,
        "cu_seq_lens_k": bounds,
        "max_length_q": longest,
        "max_length_k": longest,
    }
