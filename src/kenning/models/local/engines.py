"""Finds, starts and stops engine processes: one for each model, shared by all of a user's runs.

An engine keeps a record in the user's data folder, and locks it for as long as it lives.
"""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from kenning.protocol.errors import KenError
from kenning.protocol.words import shorten
from kenning.store.folders import cache_folder, data_folder
from kenning.workspace.processes import helper_environment

IDLE_SECONDS = 600
STOP_SECONDS = 5
_POLL_SECONDS = 0.02


class EngineSettings(Struct, frozen=True):
    path: str
    window: int
    threads: int
    cache_mib: int
    idle_seconds: float = IDLE_SECONDS
    build: str = ""  # the folder of a tuned engine


class Engine(Struct, frozen=True):
    launch: EngineSettings
    pid: int
    url: str
    key: str
    parameters: int
    takes_tools: bool

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"}


def record_path(model: Path | str) -> Path:
    name = sha256(os.fsencode(os.path.realpath(model))).hexdigest()[:16]
    return data_folder("engines") / f"{name}.json"


def prompts_folder() -> Path:
    return cache_folder("prompts")


def running(record: Path) -> Engine | None:
    with suppress(FileNotFoundError), record.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return msgspec.json.decode(file.read(), type=Engine)
    return None


def is_alive(engine: Engine) -> bool:
    return running(record_path(engine.launch.path)) == engine


def all_running() -> list[Engine]:
    return [e for record in sorted(data_folder("engines").glob("*.json")) if (e := running(record))]


async def start(launch: EngineSettings) -> Engine:
    """Returns the model's engine, after starting it unless one runs with at least this window."""
    record = record_path(launch.path)
    with record.with_suffix(".lock").open("ab") as lock:
        while not _try_lock(lock.fileno()):
            await asyncio.sleep(_POLL_SECONDS)
        if engine := running(record):
            if engine.launch.window >= launch.window:
                return engine
            await stop(engine)
        process = _spawn(launch, log := record.with_suffix(".log"))
        try:
            while not (engine := running(record)):
                if process.returncode is not None:
                    raise KenError(_why(launch, process.returncode, log))
                await asyncio.sleep(_POLL_SECONDS)
        except asyncio.CancelledError:
            process.kill()
            raise
        return engine


async def stop(engine: Engine) -> None:
    waited = 0.0
    while is_alive(engine):
        with suppress(ProcessLookupError):
            os.kill(engine.pid, signal.SIGTERM if waited < STOP_SECONDS else signal.SIGKILL)
        await asyncio.sleep(_POLL_SECONDS)
        waited += _POLL_SECONDS


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _spawn(launch: EngineSettings, log: Path) -> "subprocess.Popen[bytes]":
    with log.open("wb") as output:
        # -P, or a file in the workspace could stand in for a module.
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "kenning.models.local.server",
                msgspec.json.encode(launch),
            ],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=helper_environment(),
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def _why(launch: EngineSettings, status: int, log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines()
    cause = next((line for line in lines if "error" in line.lower()), f"exit status {status}")
    if status == -signal.SIGKILL:
        cause = "it was killed, most likely for want of memory"
    return (
        f"The engine could not load {launch.path}: {shorten(cause, 300)}. Try a smaller model or "
        f"KEN_CONTEXT_WINDOW, or download the file again. The details are in {log}."
    )
