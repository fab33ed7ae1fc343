"""`prep vocab`: trains the vocabulary that a build would, and no more."""

import contextlib
import logging
import os
import tempfile

from prep import storage
from prep.config.options import Config, out_of
from prep.engine import mixing, sampling
from prep.errors import UsageError
from prep.runners import resources
from prep.runners.local import LocalRunner
from prep.runners.workspace import Workspace
from prep.sources import discovery, units
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer


def train(config: Config) -> Tokenizer:
    """Writes it to the file `config.out`."""
    out = out_of(config)
    if os.path.isdir(out) or storage.is_catalogued(out):
        raise UsageError(f"--out {out}: name a file for the vocabulary, such as spiece.model.")
    if storage.stat(out) and not config.overwrite:
        raise UsageError(f"{out} exists. Use another name, or set --overwrite to replace it.")
    budget = resources.budget(config, 0, trains=True, tensorflow=False)
    corpus = discovery.discover(config)
    planned = units.plan(corpus.files)
    base = os.fspath(config.work_dir or tempfile.gettempdir())
    if storage.is_remote(base):
        raise UsageError(f"--work_dir {base}: scratch files stay on local disk.")
    os.makedirs(base, exist_ok=True)
    with (
        storage.writing(out) as temporary,
        open(temporary, "wb") as file,  # Now, so that a bad path does not cost a training run.
        tempfile.TemporaryDirectory(prefix=".prep-work-", dir=base) as work,
        contextlib.closing(LocalRunner(budget)) as runner,
    ):
        workspace = Workspace(work, runner, progress=True)
        job = mixing.job_for(config, planned, workspace)
        model, counts = sampling.train_vocabulary(job, planned, workspace)
        file.write(model)
    counts += corpus.counts
    for note in counts.notes():
        logging.getLogger("prep").info(note)
    return loading.parse(model, out)
