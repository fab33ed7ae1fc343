"""Records and batches as the models of `transformers` take them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prep.errors import UsageError
from prep.loader.features import Features

IGNORED_LABEL = -100  # As in PyTorch's cross entropy.


def features(batch: Features, boundaries: Features) -> Features:
    """Converts a batch to `input_ids`, `attention_mask` and `labels`, as int64.

    Causal labels are not shifted, because the models of `transformers` do that themselves.
    """
    ids, is_real = batch["input_ids"], batch["input_mask"]
    inputs = {"input_ids": ids, "attention_mask": is_real}
    if "target_ids" in batch:
        inputs["labels"] = np.where(is_real, ids, IGNORED_LABEL)
        if boundaries:  # They keep documents apart by `position_ids`, but only if given no mask.
            del inputs["attention_mask"]
            inputs["labels"][boundaries["position_ids"] == 0] = IGNORED_LABEL
    else:
        is_used = batch["masked_lm_weights"] > 0
        inputs["labels"] = np.full_like(ids, IGNORED_LABEL)
        places = np.nonzero(is_used)[0], batch["masked_lm_positions"][is_used]
        inputs["labels"][places] = batch["masked_lm_ids"][is_used]
    return {name: column.astype(np.int64) for name, column in (inputs | boundaries).items()}


def collate(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Stacks records into tensors, with what each kind of attention needs to part documents.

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
