"""Google Cloud Storage, through gcsfs. Objects are written whole, under their final names."""

import base64
import contextlib
import functools
import logging
import os
from collections.abc import Sequence
from typing import Any

from prep.errors import DataError
from prep.storage.entry import Entry, crc32c
from prep.storage.retry import PassingFault, retrying, stall_seconds

_UPLOAD_CHUNK = 8 << 20


def prepare_environment() -> None:
    """With an emulator there is no cloud to ask for credentials, so keep clients from asking."""
    if os.environ.get("STORAGE_EMULATOR_HOST"):
        os.environ.setdefault("NO_GCE_CHECK", "true")
        os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
        import fsspec.config

        for protocol in ("gs", "gcs"):
            fsspec.config.conf.setdefault(protocol, {}).setdefault("token", "anon")


@functools.cache
def _client(emulator: str | None, timeout: float) -> Any:
    """One for each endpoint. gcsfs reads the emulator's address from the environment itself."""
    prepare_environment()
    import gcsfs

    logging.getLogger("gcsfs").addHandler(logging.NullHandler())  # It logs what it also raises.
    return gcsfs.GCSFileSystem(
        use_listings_cache=False, requests_timeout=timeout, skip_instance_cache=True
    )


def _once(method: str, path: str, *args: Any, **options: Any) -> Any:
    from gcsfs.retry import is_retriable

    try:
        client = _client(os.environ.get("STORAGE_EMULATOR_HOST"), stall_seconds())
        return getattr(client, method)(*args, **options)
    except (FileNotFoundError, FileExistsError):
        raise
    except Exception as error:
        if is_retriable(error) or isinstance(error, TimeoutError | ConnectionError):
            raise PassingFault(error) from error
        raise DataError(
            f"{path}: {' '.join(str(error).split())}. Check the bucket's name and your access "
            "to it; `gcloud auth application-default login` sets up credentials."
        ) from error


def _call(method: str, path: str, *args: Any, **options: Any) -> Any:
    return retrying(path, lambda: _once(method, path, path, *args, **options))


def _entry(info: dict[str, Any]) -> Entry:
    checksum = base64.b64decode(info["crc32c"]).hex() if info.get("crc32c") else info.get("etag")
    return Entry(f"gs://{info['name']}", int(info["size"]), checksum)


def _files(infos: Sequence[dict[str, Any]]) -> list[Entry]:
    return [_entry(i) for i in infos if i["type"] == "file" and not i["name"].endswith("/")]


def stat(path: str) -> Entry | None:
    with contextlib.suppress(FileNotFoundError):
        return next(iter(_files([_call("info", path)])), None)
    return None


def listing(folder: str, recursive: bool) -> list[Entry]:
    try:
        if recursive:
            infos = list(_call("find", folder, detail=True).values())
        else:
            infos = _call("ls", folder, detail=True)
    except FileNotFoundError:
        return []
    return [entry for entry in _files(infos) if entry.path.startswith(folder + "/")]


def glob(pattern: str) -> list[Entry]:
    with contextlib.suppress(FileNotFoundError):
        return _files(list(_call("glob", pattern, detail=True).values()))
    return []


def read(path: str, start: int | None = None, end: int | None = None) -> bytes:
    return _call("cat_file", path, start=start, end=end)


def write(path: str, data: bytes, exclusive: bool = False) -> None:
    try:
        mode = "create" if exclusive else "overwrite"
        _call("pipe_file", path, data, mode=mode, consistency="md5")
    except FileNotFoundError:
        raise DataError(f"{path}: no such bucket. Check its name, or create it first.") from None


def upload(local_path: str, path: str) -> None:
    """Uploads a file, again if need be, until the object's checksum is the file's."""
    expected = crc32c(local_path)

    def attempt() -> None:
        _once("put_file", path, local_path, path, chunksize=_UPLOAD_CHUNK)
        stored = stat(path)
        if stored is None or stored.checksum != expected:
            remove(path)
            raise PassingFault("the upload arrived damaged")

    retrying(path, attempt)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        _call("rm_file", path)
