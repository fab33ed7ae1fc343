"""The `Backend` of a place whose files are listed by other means, and never written."""

import dataclasses
from collections.abc import Callable
from typing import BinaryIO, NoReturn

from prep.errors import UsageError
from prep.storage.entry import Entry


@dataclasses.dataclass(frozen=True)
class ReadOnly:
    """A back end that refuses all but reads. `uses` completes 'such an address can be only ...'."""

    open_file: Callable[[Entry], BinaryIO]
    read_range: Callable[[str, int | None, int | None], bytes] | None
    uses: str

    def read(self, path: str, start: int | None, end: int | None) -> bytes:
        return self.read_range(path, start, end) if self.read_range else self._refuse(path)

    def _refuse(self, path: str | Entry, *others: object) -> NoReturn:
        path = path.path if isinstance(path, Entry) else path
        raise UsageError(
            f"{path}: such an address can be only {self.uses}. Name a local path or a bucket."
        )

    stat = listing = walk = glob = _refuse
    write = create = replace = staging = upload = rename = remove = _refuse
