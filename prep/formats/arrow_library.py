"""Imports Arrow, late and with the system's allocator."""

import os
from typing import Any


def import_pyarrow() -> Any:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # The others reserve a gigabyte.
    import pyarrow

    return pyarrow
