"""A step that loses or changes anything keeps the build from committing."""

import dataclasses

import numpy as np
import pytest

import prep
from prep.corpus.byte_strings import ByteStrings
from prep.corpus.texts import Texts
from prep.engine.clean import reading
from prep.engine.shuffle import scatter, sorted_runs
from prep.engine.shuffle.spill import Spill
from prep.rows.packing import Packer
from tests.support import text


def lose_a_document(monkeypatch):
    monkeypatch.setattr(
        scatter, "drop_unused", lambda batch, counts: batch.take(np.arange(1, len(batch)))
    )
    return r"40 documents were read, but 3\d written and 0 dropped"


def lose_the_open_row(monkeypatch):
    monkeypatch.setattr(Packer, "finish", lambda packer: iter(()))
    return "train has [\\d,]+ tokens, not"


def lose_a_record_in_the_shuffle(monkeypatch):
    real = sorted_runs.read
    monkeypatch.setattr(sorted_runs, "read", lambda *keys: (batch[1:] for batch in real(*keys)))
    return "train has \\d+ records, not"


def lose_a_record_before_it_is_counted(monkeypatch):
    real = Spill.add
    monkeypatch.setattr(Spill, "add", lambda spill, records: real(spill, list(records)[1:]))
    return "train has [\\d,]+ tokens, not"


def swap_two_tokens(monkeypatch):
    real = sorted_runs.read

    def swapped(*keys):
        for entries in real(*keys):
            payloads = [payload[2:4] + payload[:2] + payload[4:] for payload in entries.payloads]
            yield dataclasses.replace(entries, payloads=ByteStrings.from_list(payloads))

    monkeypatch.setattr(sorted_runs, "read", swapped)
    return "the records of train changed"


FAULTS = [lose_a_document, lose_a_record_in_the_shuffle, lose_a_record_before_it_is_counted]


@pytest.mark.parametrize(
    ("format", "fault"),
    [
        *((format, fault) for format in ("tokens", "text") for fault in [*FAULTS, swap_two_tokens]),
        ("tokens", lose_the_open_row),
        ("masked", swap_two_tokens),
    ],
)
def test_a_fault_in_a_step_is_caught(build, tmp_path, monkeypatch, format, fault):
    message = fault(monkeypatch)
    with pytest.raises(prep.DataError, match=f"The accounts do not balance: {message}"):
        build(text.corpus(40), format=format, out=tmp_path / "out")
    assert not (tmp_path / "out/dataset_info.json").exists()


@pytest.mark.parametrize("options", [{}, {"dedup": "exact"}])
def test_text_that_a_step_loses_uncounted_is_caught(build, monkeypatch, options):
    def lossy(*arguments, real=reading.apply_step):
        batch = real(*arguments)
        return batch.with_columns(texts=Texts([text[1:] for text in batch.texts.strings]))

    monkeypatch.setattr(reading, "apply_step", lossy)
    with pytest.raises(prep.DataError, match="do not balance: the funnel leaves"):
        build(text.corpus(40), format="tokens", min_words=1, **options)
