"""The core's C++ files. `setup.py` runs this module too, so it imports nothing of ours."""

import zlib
from pathlib import Path

_FOLDER = Path(__file__).parent


def files(suffix: str) -> list[Path]:
    return sorted(_FOLDER.glob(f"*{suffix}"))


def digest() -> int:
    """It is compiled in, so that a core that was built before a `git pull` is not used after."""
    return zlib.crc32(b"".join(path.read_bytes() for path in files(".h") + files(".cc")))
