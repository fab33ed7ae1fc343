"""Watches running user code for what its version does not cover.

A module of the user's that it loads is refused. A file that it reads only gets a warning: opening
a local model on first use is sound practice, and a read by compiled code is not seen at all.
"""

import contextlib
import contextvars
import dataclasses
import functools
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from prep.errors import UsageError
from prep.user_code import modules

# Libraries keep what they download in such folders, under names that hold its version.
_DOWNLOAD_FOLDERS = ("/.cache/", "/models--", "/datasets--", "/transformers_modules/")
_MAX_REMEMBERED_WRITES = 10_000


@dataclasses.dataclass
class Watch:
    """Checks the modules and files that loaded code uses, for the life of a process.

    Attributes:
      subject: What messages call the code.
      known_files: The files that its version covers. None if their paths here are not known.
      shipped_modules: The modules that came with it, and that its `import` statements must find.
    """

    subject: str
    known_files: frozenset[str] | None
    shipped_modules: Mapping[str, Any]
    _written: dict[str, None] = dataclasses.field(default_factory=dict)
    _has_warned: bool = False

    @contextlib.contextmanager
    def calls(self) -> Iterator[None]:
        """Watches the calls made within the block, and lets them import the shipped modules."""
        _install_hook()
        replaced = {name: sys.modules[name] for name in self.shipped_modules if name in sys.modules}
        sys.modules.update(self.shipped_modules)
        module_count, token = len(sys.modules), _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            new = list(sys.modules)[module_count:] if len(sys.modules) > module_count else []
            for name in self.shipped_modules:
                sys.modules.pop(name, None)
            sys.modules.update(replaced)
            self._refuse_unknown(new)

    def _refuse_unknown(self, new_modules: list[str]) -> None:
        paths = {name: modules.file_of(sys.modules.get(name)) for name in new_modules}
        unknown = {name: path for name, path in paths.items() if path and self._is_unknown(path)}
        for name in unknown:  # So that a later call in this process is refused too.
            del sys.modules[name]
        if unknown:
            raise UsageError(
                f"{self.subject} loads {min(unknown.values())} only as it runs, so a change to "
                "that would not be noticed. Import it at the top of the module."
            )

    def note_open(self, path: str, flags: int) -> None:
        """Remembers a file that is written, and warns once of an unknown file that is read."""
        if flags & os.O_ACCMODE:
            self._written[path] = None
            if len(self._written) > _MAX_REMEMBERED_WRITES:
                del self._written[next(iter(self._written))]
        elif not (self._has_warned or _is_source(path)) and self._is_unknown(path):
            self._has_warned = True
            logging.getLogger("prep").warning(
                "%s reads %s as it runs, so a change to that file will not be noticed, and old "
                "work would be reused. To have it noticed, read it at the top of the module.",
                self.subject,
                path,
            )

    def _is_unknown(self, path: str) -> bool:
        if self.known_files is None or path in self.known_files or path in self._written:
            return False
        is_download = any(folder in path for folder in _DOWNLOAD_FOLDERS)
        return not is_download and modules.is_user_data(path)


def _is_source(path: str) -> bool:
    """Returns whether a path is source code, which a library may open to show a stack."""
    return path.endswith(".py") or path == modules.file_of(sys.modules.get("__main__"))


_current: contextvars.ContextVar[Watch | None] = contextvars.ContextVar("watch", default=None)


@functools.cache
def _install_hook() -> None:
    """Installs the audit hook for opened files. It runs once, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (watch := _current.get()) and isinstance(arguments[0], str):
            watch.note_open(os.path.abspath(arguments[0]), arguments[2])

    sys.addaudithook(hook)
