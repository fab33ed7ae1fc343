"""Turn text into pretraining data for BigBird, other encoders and causal models.

The names in `__all__` are the whole public API. Every other module is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from prep.config import Config, Source
from prep.corpus.changes import Drop, Edit
from prep.errors import DataError, PrepError, UsageError

if TYPE_CHECKING:
    from prep.dataset.manifest import Manifest
    from prep.engine.in_memory import clean
    from prep.engine.pipeline import build
    from prep.loader.api import load
    from prep.loader.data_source import data_source
    from prep.tokenstats.measure import stats

__all__ = [
    "Config",
    "DataError",
    "Drop",
    "Edit",
    "Manifest",
    "PrepError",
    "Source",
    "UsageError",
    "build",
    "clean",
    "data_source",
    "load",
    "stats",
]

# These need NumPy or TensorFlow, so they are imported when they are first used.
_LAZY_MODULES = {
    "Manifest": "prep.dataset.manifest",
    "build": "prep.engine.pipeline",
    "clean": "prep.engine.in_memory",
    "data_source": "prep.loader.data_source",
    "load": "prep.loader.api",
    "stats": "prep.tokenstats.measure",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'prep' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY_MODULES[name]), name)
