"""`prep vocab`: trains the vocabulary that a build would, and no more."""

import contextlib
import itertools
import logging
import os
import tempfile

from prep import hints, storage
from prep.config import Config
from prep.config.settings import out_of, settings_for
from prep.curation import benchmarks, report
from prep.curation.curator import curator_for
from prep.engine import defaults, front, provenance
from prep.errors import UsageError
from prep.runners import resources
from prep.runners.local import LocalRunner
from prep.runners.workspace import Workspace
from prep.selection import sampling
from prep.sources.discovery import DiscoverySettings, discover
from prep.storage import ownership
from prep.tokenizers import loading
from prep.tokenizers.base import Tokenizer


def train(config: Config) -> Tokenizer:
    """Writes it to the file `config.out`."""
    config, out = defaults.fitted(config, None), out_of(config)
    if os.path.isdir(out) or out.endswith("/") or storage.is_hub_or_tfds(out):
        raise UsageError(f"--out {out}: name a file for the vocabulary, such as spiece.model.")
    if storage.stat(storage.real_path(out)) and not config.overwrite:
        raise UsageError(f"{out} exists. Use another name, or set --overwrite to replace it.")
    limits, curator = settings_for(resources.Limits, config), curator_for(config)
    budget = resources.fit_workers(
        limits,
        tokenizer_bytes=0,
        trains=True,
        tensorflow=False,
        held_bytes=front.worker_bytes(config, curator),
    )
    work_dir = os.fspath(config.work_dir or tempfile.gettempdir())
    if storage.is_remote(work_dir):
        raise UsageError(f"--work_dir {work_dir}: scratch files stay on local disk.")
    with contextlib.ExitStack() as stack:
        runner = stack.enter_context(contextlib.closing(LocalRunner(budget)))
        corpus = discover(settings_for(DiscoverySettings, config))
        excluded = benchmarks.excluded_corpus(config)
        files = itertools.chain(corpus.files, excluded.files if excluded else ())
        ownership.check_outputs({"out": out}, (file.entry.path for file in files))
        os.makedirs(work_dir, exist_ok=True)
        work = stack.enter_context(tempfile.TemporaryDirectory(prefix=".prep-work-", dir=work_dir))
        stack.callback(runner.close)  # Before its folder is removed.
        # Opened now, so that a bad path does not cost a training run.
        file = stack.enter_context(storage.writing(out))
        workspace = Workspace(work, runner, progress=True)
        is_stored = bool(curator.kinds or config.cache_dir)  # Or else only a sample is read.
        plan = front.Plan(config, curator, corpus, (), None, "")
        if is_stored:
            plan, _ = provenance.planned(config, curator, corpus, excluded, runner, progress=True)
        selector, units, counts = front.curate(plan, workspace, None, is_stored)
        model, sampled = sampling.train_vocabulary(
            selector, front.shares_of(config), config.vocab_size, units, front.passes_in(workspace)
        )
        counts += sampled
        front.require_fields(curator, counts)
        file.write(model)
    hints.log(counts)
    for warning in report.warnings(counts):
        logging.getLogger("prep").warning(warning)
    return loading.parse(model, out)
