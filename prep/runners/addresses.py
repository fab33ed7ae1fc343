"""The addresses on which the Dask scheduler listens, and how a batch job picks one."""

import ipaddress
import shlex
import socket
from collections.abc import Sequence

import psutil

_PROBE_SECONDS = 5


def is_loopback(host: str | None) -> bool:
    """Whether `host` is "localhost" or a loopback address. No name is resolved."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def listening_hosts(host: str | None) -> list[str]:
    """Returns the hosts for the scheduler to listen on.

    That is the setting `host`, or this machine's name, unless other machines could not reach it.

    Debian and Ubuntu map a machine's own name to 127.0.1.1. Nothing here says which of its
    networks the nodes are on, so the scheduler then listens on each.
    """
    name = host or socket.gethostname()
    if is_loopback(host):
        return [name]
    try:
        resolved = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        is_usable = not any(is_loopback(str(address[0])) for *_, address in resolved)
    except socket.gaierror:
        is_usable = host is not None  # The scheduler reports a wrong setting.
    return [name] if is_usable else _interface_addresses() or [name]


def _interface_addresses() -> list[str]:
    down = {name for name, status in psutil.net_if_stats().items() if not status.isup}
    addresses = (
        entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name not in down and entry.family == socket.AF_INET and not is_loopback(entry.address)
    )
    return list(dict.fromkeys(addresses))


def address_probe_script(addresses: Sequence[str]) -> tuple[list[str], str]:
    """Returns bash lines that probe the addresses, and a shell word for the first that answers.

    Args:
      addresses: The scheduler's addresses, such as tls://10.0.0.1:8786.
    """
    if len(addresses) == 1:
        return [], shlex.quote(addresses[0])
    lines = [
        f"for prep_scheduler in {shlex.join(addresses)}; do",
        '  prep_port="${prep_scheduler#*://}"',
        f'  timeout {_PROBE_SECONDS} bash -c ": </dev/tcp/${{prep_port/://}}" 2>/dev/null && break',
        "done",
    ]
    return lines, '"$prep_scheduler"'
