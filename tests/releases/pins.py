"""Compares a build's digests with those in a JSON file, or records them there.

To record them again after a change that is meant, run the test with PREP_RECORD_DIGESTS=1 and
without `-n`.
"""

import hashlib
import json
import os

import pytest

from tests.support import text

STORED_MODEL = text.ROOT / "tests/fixtures/v1/masked/spiece.model"


def digest(value):
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


def assert_pinned(path, name, found):
    pins = json.loads(path.read_text())
    if os.environ.get("PREP_RECORD_DIGESTS"):
        path.write_text(json.dumps(pins | {name: found}, indent=1) + "\n")
        pytest.skip("recorded, not checked")
    assert found == pins[name]
