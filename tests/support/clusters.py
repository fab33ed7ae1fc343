"""A build for a cluster, which waits at a gate in its first stage so that a test can strike."""

import time

import psutil

from tests.support import text

_GATE = """
import os, pathlib, time
HERE = pathlib.Path(__file__).parent

def wait(text):
    while "Wait here" in text and not (HERE / "open").exists():
        (HERE / f"waiting-{os.getpid()}").touch()
        time.sleep(0.1)
    return text
"""


def gated_job(folder):
    """Its flags. It trains a vocabulary, removes copies, and has several units and shards."""
    (folder / "gate.py").write_text(_GATE)
    (folder / "in").mkdir()
    for number in range(2):  # White space makes each a unit.
        documents = [*text.documents(150, number), *text.documents(20, 9), "Wait here."]
        (folder / "in" / f"{number}.txt").write_text("\n\n".join(documents) + " " * (3 << 20))
    return ["in", "--transform", "gate:wait", "--dedup", "near", "--shard_size", "100kB"]


def at_the_gate(folder):
    """The ids of the processes that are waiting."""
    processes = (int(path.name.partition("-")[2]) for path in folder.glob("waiting-*"))
    return list(filter(psutil.pid_exists, processes))


def open_the_gate(folder):
    (folder / "open").touch()


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.1)
    return found
