"""`python -m tests.support.trainer DATASET FOLDER WORKERS`: three plain epochs of `Trainer`.

It saves each row that the model is given, and whether that was for training.
"""

import json
import os
import sys
from pathlib import Path

import transformers
from torch.utils import data

import prep

if __name__ == "__main__":
    dataset, folder, workers = sys.argv[1:]
    sizes = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=500, **sizes))
    seen = []
    model.register_forward_pre_hook(
        lambda _, __, batch: seen.extend(
            (model.training, row) for row in batch["input_ids"].tolist()
        ),
        with_kwargs=True,
    )
    arguments = transformers.TrainingArguments(
        folder,
        num_train_epochs=3,
        eval_strategy="epoch",
        save_strategy="no",
        use_cpu=True,
        disable_tqdm=True,
        dataloader_num_workers=int(workers),
        dataloader_persistent_workers=workers != "0",
    )
    train, test = (
        prep.data_source(dataset, split, for_transformers=True) for split in ("train", "test")
    )
    if workers != "0":  # Wrappers have no `set_epoch`.
        train = data.ConcatDataset([data.Subset(train, range(len(train)))])
    transformers.Trainer(model, arguments, train_dataset=train, eval_dataset=test).train()
    Path(folder, f"seen-{os.getpid()}").write_text(json.dumps(seen))
