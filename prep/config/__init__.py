"""The options of a job, and the parsers of their values."""

from prep.config.options import Config, PathLike
from prep.config.source import Source

__all__ = ["Config", "PathLike", "Source"]
