"""ModernBERT's own `main.py`, and MosaicML's reader of the same shards."""

from prep import storage
from prep.dataset.manifest import Manifest, stored_config, stored_record_format
from prep.display import printable
from prep.formats import names
from prep.report.trainers import commands

_TRAINER = "composer main.py yamls/modernbert/modernbert-base-pretrain.yaml"


def route(manifest: Manifest, folder: str) -> str | None:
    config = stored_config(manifest)
    if config.file_format != names.MDS:
        return None
    if stored_record_format(manifest).is_causal or "train" not in manifest.splits:
        return _for_streaming(manifest, folder)
    if storage.is_remote(folder):
        return commands.copy_to_disk("ModernBERT packs only local shards", folder)
    folder, held_out = storage.absolute(folder), commands.held_out_split(manifest)
    has_own_folder = manifest.tokenizer["file"] == names.SENTENCEPIECE
    lines = [
        [f"data_local={folder}"],
        [f"tokenizer_name={folder}" + (f"/{names.TRANSFORMERS_4}" if has_own_folder else "")],
        [f"max_seq_len={config.max_encoder_length}", f"mlm_probability={config.masked_lm_prob}"],
        [f"model.model_config.vocab_size={commands.embedding_rows(manifest)}"],
        [f"model.model_config.pad_token_id={manifest.tokenizer['ids']['pad']}"],
        [f"eval_loader.dataset.split={held_out}" if held_out else "eval_loader=null"],
    ]
    heading = "Train ModernBERT on it, in a checkout of its branch pretraining_documentation:"
    return f"{heading}\n{commands.wrapped(_TRAINER, lines)}"


def _for_streaming(manifest: Manifest, folder: str) -> str:
    split = "train" if "train" in manifest.splits else min(manifest.splits)
    place = f"{'remote' if storage.is_remote(folder) else 'local'}={folder!r}"
    call = f"streaming.StreamingDataset({place}, split={split!r}, batch_size=8)"
    return f"Read it with MosaicML's library:\n  {printable(call)}"
