import contextlib
import json
import os
import shutil
import signal
import sys

# Before anything imports a cloud client: tests reach loopback and nothing else.
os.environ.update(
    NO_GCE_CHECK="true",
    GOOGLE_AUTH_TOKEN_FOR_TESTING="dummy",
    GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
    STORAGE_EMULATOR_HOST="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_CONFIG_FILE=os.devnull,
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_XET="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    TF_CPP_MIN_LOG_LEVEL="3",
    CUDA_VISIBLE_DEVICES="-1",
)

# Builds sync and delete thousands of small files, which on some disks takes most of their time.
_MEMORY_DISK, _NEEDED_BYTES = "/dev/shm", 4 << 30
if os.access(_MEMORY_DISK, os.W_OK) and shutil.disk_usage(_MEMORY_DISK).free > _NEEDED_BYTES:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _MEMORY_DISK)

# A shell starts a background job with Ctrl-C ignored, which the tests' commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

import hypothesis
import pytest

from tests.support import hub_server

# Kept in the environment, because pytest-xdist's workers inherit the changes below.
_real = {name: os.environ.get(name) for name in ("HF_ENDPOINT", "HF_HOME", "HF_TOKEN")}
REAL_HUB = json.loads(os.environ.setdefault("PREP_TEST_REAL_HUB", json.dumps(_real)))
_HUB = hub_server.Hub()  # The client reads its endpoint once, when it is imported.
os.environ.update(_HUB.environment)
os.environ.pop("HF_TOKEN", None)

pytest_plugins = ["tests.support.curation"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    # Examples share a test's temporary folder, and each writes its files anew.
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def same_test_modules():
    """Puts back the tests' own modules, which a build reloads when a step is named in one."""
    loaded = {name: module for name, module in sys.modules.items() if name.startswith("tests.")}
    yield
    sys.modules.update(loaded)


@pytest.fixture
def hub():
    _HUB.reset()
    return _HUB


@pytest.fixture(scope="session")
def hub_model():
    """A file of a public model. This is the only thing that tests take from the network."""
    import subprocess

    def fetch(repo, file="tokenizer.json"):
        environment = {k: v for k, v in (os.environ | REAL_HUB).items() if v is not None}
        code = f"import huggingface_hub as h; print(h.hf_hub_download({repo!r}, {file!r}))"
        done = subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            pytest.skip(f"{repo} cannot be had: {done.stderr.strip().splitlines()[-1]}")
        return done.stdout.strip()

    return fetch


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    from tests.support.gcs_server import Bucket

    with contextlib.closing(Bucket()) as served:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", served.url)
        monkeypatch.setenv("TMPDIR", str(tmp_path))
        monkeypatch.setattr("tempfile.tempdir", None)
        yield served


@pytest.fixture
def s3(monkeypatch, tmp_path):
    from tests.support.s3_server import S3

    with contextlib.closing(S3()) as served:
        for name, value in (served.environment | {"TMPDIR": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("tempfile.tempdir", None)
        yield served


@pytest.fixture
def site(monkeypatch, tmp_path_factory):
    from tests.support.web_server import Site

    # What is known of a server lies in the temporary folder, and a port may come up again.
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setattr("prep.storage.web_requests._last_served", {})
    monkeypatch.setenv("PREP_REQUEST_RATE", "0")
    with contextlib.closing(Site()) as served:
        yield served


@pytest.fixture
def clock(monkeypatch):
    """Makes the waits between this process's web requests take no time."""
    from tests.support.web_server import Clock

    fake = Clock()
    for module in ("pacing", "web_requests"):
        monkeypatch.setattr(f"prep.storage.{module}.time", fake)
    return fake


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A vocabulary with BigBird's ids. As in BigBird's own, text can spell its special tokens."""
    from tests.support import text

    return text.train_model(tmp_path_factory.mktemp("model") / "test.model")


@pytest.fixture
def inline(monkeypatch):
    """Runs tasks in the test's process, which saves loading TensorFlow for each build."""
    from tests.support.builds import InlineRunner

    runner = InlineRunner()
    monkeypatch.setattr("prep.engine.job.runner_choice.LocalRunner", lambda budget: runner)
    return runner


@pytest.fixture
def build(inline, tmp_path, model):
    """build(inputs, **options) -> a `Built`. A string with a space in it is a file's content."""
    import itertools

    import prep
    from tests.support.builds import Built

    numbers = itertools.count()

    def run(inputs, **options):
        number = next(numbers)
        if isinstance(inputs, str) and " " in inputs:
            (path := tmp_path / f"input{number}.txt").write_text(inputs, encoding="utf-8")
            inputs = path
        defaults = {"tokenizer": model, "out": tmp_path / f"out{number}"}
        defaults["max_encoder_length"] = "up to 64"  # A format that has no rows lets this pass.
        defaults["max_unknown"] = 1  # The tests' vocabularies are tiny.
        config = prep.Config(inputs=inputs, **defaults | {"test_fraction": 0} | options)
        return Built(config.out, prep.build(config))

    return run
