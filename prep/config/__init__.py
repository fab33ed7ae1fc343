"""Every option of a job, and an input with options of its own."""

from prep.config.options import Config, PathLike
from prep.config.source import Source

__all__ = ["Config", "PathLike", "Source"]
