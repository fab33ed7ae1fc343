"""A runner that stands in for Dataflow: it has job ids, and runs the pipeline in this process."""

import contextlib
import os

import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import PipelineRunner

import prep
from prep.runners import beam
from prep.runners.task import Task
from prep.storage import gcs_client, scratch
from tests.support import text
from tests.support.builds import digests
from tests.support.files import jsonl
from tfds_builders import base

pytestmark = pytest.mark.slow

BEAM = {"runner": "beam", "beam_options": f"--runner={__name__}.LoopbackDataflowRunner"}
OPTIONS = {"format": "tokens", "shard_size": "20kB"}


class Job:
    started = []  # noqa: RUF012
    is_interrupted = False

    def __init__(self, pipeline, options):
        self.pipeline, self.options, self.is_cancelled = pipeline, options, False
        self.started.append(self)

    def job_id(self):
        return f"job-{len(self.started)}"

    def wait_until_finish(self):
        if self.is_interrupted:
            raise KeyboardInterrupt
        FnApiRunner().run_pipeline(self.pipeline, self.options)

    def cancel(self):
        self.is_cancelled = True


class LoopbackDataflowRunner(PipelineRunner):
    def run_pipeline(self, pipeline, options):
        return Job(pipeline, options)


@pytest.fixture
def source(bucket, monkeypatch, caplog):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 20_000)
    caplog.set_level("INFO", "prep")
    Job.started.clear()
    return bucket.put("a.txt", text.corpus(200).encode())


@pytest.mark.parametrize(("options", "jobs"), [({}, 2), ({"tokenizer": None}, 5)])
def test_few_jobs_each_with_its_id(build, bucket, source, caplog, options, jobs):
    build(source, out="gs://bucket/out", **BEAM, **OPTIONS, **options)
    assert len(Job.started) == jobs and f"job-{jobs}" in caplog.text
    assert bucket.digests("out") == digests(build(source, **OPTIONS, **options).folder)


def test_an_interrupt_cancels_the_job(build, source, monkeypatch):
    monkeypatch.setattr(Job, "is_interrupted", True)
    with pytest.raises(KeyboardInterrupt):
        build(source, out="gs://bucket/out", **BEAM)
    assert [job.is_cancelled for job in Job.started] == [True]


def test_what_workers_cannot_reach_is_refused(build, source, tmp_path):
    (local := tmp_path / "a.txt").write_text("Some text.")
    remote = {"inputs": source, "out": "gs://bucket/out"}
    for changed in ({"inputs": local}, {"out": tmp_path / "out"}, {"exclude": local}):
        with pytest.raises(prep.UsageError, match="workers cannot reach"):
            build(**remote | changed, **BEAM)
    assert not Job.started


def test_workers_read_the_hubs_token_from_a_file(build, bucket, source, hub, monkeypatch, caplog):
    rows = jsonl({"text": document} for document in text.documents(200))
    address = hub.add("org/gated", {"a.jsonl": rows}, token="hf_secret")
    monkeypatch.setenv("HF_TOKEN", "")  # The launcher reads the file too.
    monkeypatch.setenv("PREP_HF_TOKEN_FILE", bucket.put("token", b"hf_secret\n"))
    monkeypatch.setattr(Job, "job_id", lambda job: os.environ.pop("HF_TOKEN", "")[:0])
    assert build(address, out="gs://bucket/out", **BEAM, **OPTIONS).manifest.counts.documents == 200
    described = [
        (job.options.get_all_options(), job.pipeline.to_runner_api()) for job in Job.started
    ]
    assert "hf_secret" not in repr(described) + caplog.text


def count_call(path):
    with open(path, "a") as file:
        file.write("x")
    return {}


def test_a_bundle_that_is_retried_skips_finished_tasks(tmp_path):
    task = Task(f"{tmp_path}/marker", count_call, (tmp_path / "calls",))
    tasks_file = scratch.write(f"{tmp_path}/tasks", beam.pickle.dumps([task]))
    for _ in range(2):
        beam._run_task(0, tasks_file, None, {})
    assert (tmp_path / "calls").read_text() == "x"
    list(beam.BeamRunner(["--runner=FnApiRunner"], 1).run([task]))
    assert (tmp_path / "calls").read_text() == "xx"  # It was asked for again.


def test_beams_options_survive_tfds():
    given = PipelineOptions(["--no_use_public_ips", "--experiments=a", "--experiments=b"])
    again = PipelineOptions(base._beam_flags(given))
    assert again.get_all_options(drop_default=True) == given.get_all_options(drop_default=True)


@pytest.mark.parametrize(
    ("flags", "is_refused"),
    [
        ("--runner=FlinkRunner --flink_master=127.0.0.1:9", True),
        ("--runner=SparkRunner --spark_master_url=spark://127.0.0.1:9", True),
        ("--runner=PortableRunner --job_endpoint=127.0.0.1:9", True),
        ("--runner=FlinkRunner --flink_master=127.0.0.1:9 --environment_type=PROCESS", False),
        ("--runner=FlinkRunner", False),
    ],
)
def test_local_paths_are_refused_where_workers_run_in_containers(flags, is_refused):
    with pytest.raises(prep.UsageError) if is_refused else contextlib.nullcontext():
        beam.BeamRunner(flags.split(), 1).require_reachable(["a.txt"])


def test_workers_get_the_project_to_bill(tmp_path, monkeypatch):
    monkeypatch.setenv("FSSPEC_GS_REQUESTER_PAYS", "mine")
    runner = beam.BeamRunner(["--runner=FnApiRunner"], 1)
    monkeypatch.setenv("FSSPEC_GS_REQUESTER_PAYS", "")
    ((_, result),) = runner.run([Task(f"{tmp_path}/marker", project_to_bill, ())])
    assert result == {"project": "mine"}


def project_to_bill():
    return {"project": gcs_client.project_to_bill()}


def test_an_address_with_a_secret_is_not_saved(build):
    with pytest.raises(prep.UsageError, match="Beam would save"):
        build("http://127.0.0.1:9/a.txt?signature=1", runner="beam")
