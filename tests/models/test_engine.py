"""The real engine, with the real tiny model."""

import asyncio
import os
import signal
import subprocess
import sys

import httpx2
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kenning.app.project import Project
from kenning.models.local import embedded, machine, pace
from kenning.models.local import engines as processes
from kenning.models.local.header import Shape, read_shape
from kenning.protocol.errors import ModelError, UsageError
from kenning.protocol.events import Progress
from tests.models.helpers import complete, open_model, request, user
from tests.support.ken import wait_for
from tests.support.scripted import say

pytestmark = pytest.mark.anyio
SHORT = request(user("Say hello."), tools=[], max_tokens=4)


@pytest.fixture
def tiny(ken, engines):
    return asyncio.run(embedded.model_file("tiny", Project(ken.workspace).settings, lambda _: None))


def test_the_tiny_model_creates_a_file_and_a_second_run_reuses_its_engine(ken, engines):
    flags = ("--model", "local/tiny", "--mode", "unrestricted")
    ken(*flags, "Create hello.txt containing hi")
    assert ken.read("hello.txt").strip() == b"hi"

    [engine] = processes.all_running()
    process = psutil.Process(engine.pid)
    assert engine.key not in f"{process.cmdline()}{process.environ()}"
    assert {connection.laddr.ip for connection in process.net_connections()} == {"127.0.0.1"}
    assert httpx2.get(f"{engine.url}/props").status_code == 401
    assert processes.record_path(engine.launch.path).stat().st_mode & 0o077 == 0

    events = ken.events(*flags, "Create other.txt containing yes", env={"KEN_OFFLINE": "1"})
    usage = next(event["message"]["usage"] for event in events if event["type"] == "replied")
    assert usage["cache_read_tokens"] > 0.9 * usage["input_tokens"]
    assert processes.all_running() == [engine]
    assert "Stopped 1 engine" in ken("model", "stop", "tiny").stdout
    assert not processes.all_running()


async def test_runs_that_start_together_share_an_engine_which_restarts_after_a_crash(ken, tiny):
    models = [open_model(ken, KEN_MODEL=f"local/{tiny}", KEN_CONTEXT_WINDOW="512") for _ in "ab"]
    await asyncio.gather(*(model.prepare(print) for model in models))
    [first] = processes.all_running()
    os.kill(first.pid, signal.SIGKILL)
    assert all([(await model.complete(SHORT, print)).text for model in models])
    [second] = processes.all_running()
    assert second.pid != first.pid and models[0].window == 512
    with pytest.raises(ModelError) as raised:
        await models[0].complete(request(user("word " * 900), tools=[]), print)
    assert raised.value.fault == "overflow"
    for model in models:
        await model.close()


async def test_an_idle_engine_exits(tiny):
    engine = await processes.start(replace(embedded.launch_for(tiny, 512), idle_seconds=0.3))
    wait_for(lambda: not psutil.pid_exists(engine.pid))


def test_files_that_are_no_model(ken, tiny):
    ken.write({"page.gguf": "<html>", "half.gguf": tiny.read_bytes()[:3_000_000]})
    assert "not a whole GGUF" in ken("--model", "local/page.gguf", "hi", status=2).stderr
    assert "could not load" in ken("--model", "half.gguf", "hi", status=1).stderr
    assert "no model file" in ken("--model", "local/sub/none.gguf", "hi", status=2).stderr
    assert "does not delete" in ken("model", "remove", "half.gguf", status=2).stderr


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 700), st.binary(min_size=1, max_size=8))
def test_a_damaged_header_is_read_or_refused(tiny, tmp_path, at, junk):
    assert read_shape(tiny) == Shape(8192, 4 * 30 * 3 * 64)
    with tiny.open("rb") as file:
        start = file.read(2000)
    (path := tmp_path / "a.gguf").write_bytes(start[:at] + junk + start[at + len(junk) :])
    try:
        assert isinstance(read_shape(path), Shape)
    except UsageError as error:
        assert "a.gguf" in str(error)


@pytest.mark.parametrize(
    ("gib", "trained", "window"), [(8, 10**6, 16_384), (32, 10**6, 32_768), (32, 2048, 2048)]
)
def test_the_window_follows_memory_and_training(monkeypatch, gib, trained, window):
    monkeypatch.setattr(machine, "memory", lambda: gib * machine.GIB)
    assert machine.window_for(2_800_000_000, trained, 128 * 1024) == window


def test_a_hosted_run_imports_nothing_of_the_engine(ken, model):
    model.script(say("Hi."))
    command = [sys.executable, "-X", "importtime", "-m", "kenning", "hi"]
    done = subprocess.run(
        command, cwd=ken.workspace, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.stdout == "Hi.\n"
    assert not [
        name for name in ("models.local", "xllamacpp", "huggingface") if name in done.stderr
    ]


def test_a_new_engine_does_not_read_the_fixed_prompt_again(ken, engines):
    flags = ("--model", "local/tiny", "--max-steps", "1")
    ken(*flags, "hello, my password is swordfish", status=None)
    ken("model", "stop")
    [saved] = (ken.home / ".cache/kenning/prompts").iterdir()
    before = saved.stat()
    events = ken.events(*flags, "Create other.txt containing yes", status=None)
    usage = next(event["message"]["usage"] for event in events if event["type"] == "replied")
    assert usage["cache_read_tokens"] > 0.9 * usage["input_tokens"]
    assert not [e for e in events if e["type"] == "progress" and e["total"] > 200]
    assert saved.stat().st_size == before.st_size and saved.stat().st_mtime > before.st_mtime


async def test_a_long_prompt_is_read_with_progress(ken, tiny):
    words = " ".join(map(str, range(400)))
    asked = request(user(words), tools=[], max_tokens=4)
    _, events = await complete(ken, asked, KEN_MODEL=f"local/{tiny}")
    first, *_, last = [e for e in events if isinstance(e, Progress) and e.unit == "tokens"]
    assert first.label == "Reading" and first.total > 1000 and last.finished


def test_the_pace_is_tokens_a_second(monkeypatch):
    monkeypatch.setattr(pace, "QUIET_SECONDS", 0)
    meter = pace.Pace((events := []).append)
    meter.feed({"prompt_progress": {"total": 900, "cache": 100, "processed": 300, "time_ms": 4000}})
    meter.feed({"timings": {"predicted_n": 30, "predicted_per_second": 14.2}})
    assert [event.figures for event in events if not event.finished] == [
        "25% of 800 tokens, 50 a second",
        "30 tokens, 14 a second",
    ]
