"""`Config`, which holds every option of a job, and `Source`, an input with its own options."""

from prep.config.options import Config, PathLike
from prep.config.source import Source

__all__ = ["Config", "PathLike", "Source"]
