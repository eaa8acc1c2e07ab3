"""`ken model tune`, with the real pip and an index on loopback that serves a stand-in package."""

import asyncio
import io
import tarfile
from importlib.metadata import version
from pathlib import Path

import pytest
import xllamacpp

from kenning.app.project import Project
from kenning.models.local import builds, embedded, tuning
from kenning.models.local import engines as processes
from tests.models.helpers import Answer
from tests.support.ken import is_running, needs, wait_for

NAME = f"xllamacpp-{version('xllamacpp')}"
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import os, time, zipfile

def build_wheel(folder, *_):
    print("[ 50%] Building", flush=True)
    {step}
    with zipfile.ZipFile(f"{{folder}}/{name}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("xllamacpp/__init__.py", {module!r})
        info = "{name}.dist-info/"
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: xllamacpp\\nVersion: {version}")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any")
        wheel.writestr(info + "RECORD", "")
    return "{name}-py3-none-any.whl"
"""
REAL = f"__path__ = [{str(Path(xllamacpp.__file__).parent)!r}]\nfrom .xllamacpp import *\n"
HELLO = ("--model", "local/tiny", "--max-steps", "1", "hello")


@pytest.fixture
def index(ken, stub, engines, monkeypatch):
    """Serves a source package whose build runs `step`, and whose result is `module`."""
    needs(not builds.missing_tools(), "a compiler, cmake and make")
    monkeypatch.setattr(builds, "worth_trying", lambda: [builds.NATIVE])

    def start(step="pass", module=REAL):
        backend = BACKEND.format(step=step, module=module, name=NAME, version=version("xllamacpp"))
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
            for name, text in {"pyproject.toml": PROJECT, "backend.py": backend}.items():
                (entry := tarfile.TarInfo(f"{NAME}/{name}")).size = len(text)
                tar.addfile(entry, io.BytesIO(text.encode()))
        page = f'<a href="/{NAME}.tar.gz">{NAME}.tar.gz</a>'.encode()
        listing = Answer(page, headers={"content-type": "text/html"})
        server = stub(lambda seen: archive.getvalue() if seen.path.endswith(".gz") else listing)
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
        return asyncio.run(embedded.model_file("tiny", Project(ken.workspace).settings, print))

    return start


def test_a_faster_build_is_kept_and_used_until_it_breaks(ken, index, monkeypatch):
    monkeypatch.setattr(tuning, "WORTH_KEEPING", 100)  # the stand-in is the same engine
    events = []
    assert "now uses" in asyncio.run(tuning.tune(index(), events.append))
    assert any(getattr(event, "done", 0) == 40 for event in events)
    ken(*HELLO)
    assert [engine.launch.build for engine in processes.all_running()] == [builds.tuned()]
    assert "It is tuned" in ken("doctor", "--model", "local/tiny", status=None).stdout
    ken("model", "stop")
    Path(builds.tuned(), "xllamacpp/__init__.py").write_text("raise ImportError")
    assert "the plain one runs" in ken(*HELLO).stderr


def test_one_that_is_no_faster_is_not_kept(ken, index, monkeypatch):
    monkeypatch.setattr(tuning, "WORTH_KEEPING", 0.01)
    assert builds.would_help()
    assert "as it was" in asyncio.run(tuning.tune(index(), print))
    assert not builds.tuned() and not builds.would_help()


@pytest.mark.parametrize("fault", [{"step": "raise SystemExit(1)"}, {"module": "raise OSError"}])
def test_a_failure_leaves_the_engine_as_it_was(ken, index, fault):
    with pytest.raises(Exception, match="The engine is as it was"):
        asyncio.run(tuning.tune(index(**fault), print))
    assert not list(builds.home().parent.iterdir())
    ken(*HELLO)


def test_an_interrupt_ends_the_compiler_and_leaves_nothing(ken, index):
    marker = ken.home / "pid"
    model = index(f"open({str(marker)!r}, 'w').write(str(os.getpid())); time.sleep(200)")

    async def interrupted():
        running = asyncio.create_task(tuning.tune(model, print))
        compiler = await asyncio.to_thread(wait_for, lambda: marker.exists() and marker.read_text())
        running.cancel()
        await asyncio.wait([running])
        return int(compiler)

    compiler = asyncio.run(interrupted())
    wait_for(lambda: not is_running(compiler))
    assert not list(builds.home().parent.iterdir())


@pytest.mark.parametrize(("driver", "wheel"), [("13.2", "cu132"), ("12.9", "cu128")])
def test_a_gpu_gets_the_build_that_its_driver_can_run(ken, monkeypatch, driver, wheel):
    ken.write_home({"bin/nvidia-smi": f"#!/bin/sh\necho '| CUDA Version: {driver} |'\n"})
    (ken.home / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(ken.home / "bin"))
    assert builds.worth_trying()[0].index_url.endswith(wheel)


def test_it_needs_the_network_and_the_user(ken):
    assert "KEN_OFFLINE" in ken("model", "tune", env={"KEN_OFFLINE": "1"}, status=2).stderr
    assert "KEN_SESSION" in ken("model", "tune", env={"KEN_SESSION": "1"}, status=2).stderr
