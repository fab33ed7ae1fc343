"""Folders that Spark, Dask and Hive write: side files, partitions, and logged tables."""

import re
from urllib.parse import unquote

from prep.display import printable
from prep.errors import UsageError

_SIDE_FILE = re.compile(
    r"(^|/)(_temporary/|_spark_metadata/"
    r"|(_SUCCESS|_metadata|_common_metadata|_(started|committed)_\w+|[^/]*_\$folder\$)$)"
)
# Only the log of such a table says which of its files still count.
_LOGS = {
    "Delta": re.compile(r"(^|/)_delta_log/"),
    "Iceberg": re.compile(r"(^|/)metadata/(v\d+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json$"),
}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_side_file(path: str) -> bool:
    return "_" in path and bool(_SIDE_FILE.search(path))


def refuse_logged_table(folder: str, path: str) -> None:
    """Raises `UsageError` if this path within a folder belongs to the log of a table."""
    for kind, log in _LOGS.items():
        match = log.search(path)
        if match:
            table = f"{folder}/{path[: match.start()]}".rstrip("/")
            raise UsageError(
                f"{printable(table)} is a table in the {kind} format, whose files include deleted "
                "rows. Export it as plain Parquet, and pass that."
            )


def partitions(path: str) -> dict[str, str]:
    """Returns a path's Hive partitions: 't/lang=en/part-0.parquet' -> {'lang': 'en'}."""
    values = {}
    for folder in path.split("/")[:-1] if "=" in path else ():
        key, is_partition, value = folder.partition("=")
        if key and is_partition:
            values[unquote(key)] = "" if value == _NULL_PARTITION else unquote(value)
    return values
