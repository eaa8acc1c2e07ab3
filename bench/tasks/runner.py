"""Gives one task to the real `ken` or to pi, in a scratch workspace, and judges what it left."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.tasks.task import Task, make_workspace, passes, search_path

KEN = [sys.executable, "-P", "-m", "kenning"]
_PARTING_SECONDS = 10


@dataclass(frozen=True)
class Result:
    task: Task
    passed: bool
    outcome: str
    seconds: float


def with_kenning(
    task: Task, folder: Path, flags: list[str], env: dict[str, str], limit: float
) -> Result:
    workspace = make_workspace(task, folder)
    if task.rule:
        add = [*KEN, "memory", "add", task.rule]
        subprocess.run(add, cwd=workspace, env=env, check=True, capture_output=True)
    argv = [*KEN, "run", "--json", "--mode", "auto", *flags, task.prompt]
    output, seconds = _run(argv, workspace, env, limit)
    if not output:
        raise SystemExit(f"ken did not start. See {folder}.")
    ended = json.loads(output.splitlines()[-1])
    return Result(task, passes(task, workspace, ended.get("answer", "")), ended["outcome"], seconds)


def with_pi(task: Task, folder: Path, pi: list[str], env: dict[str, str], limit: float) -> Result:
    workspace = make_workspace(task, folder)
    rule = ["--append-system-prompt", task.rule] if task.rule else []
    output, seconds = _run([*pi, *rule, "-p", task.prompt], workspace, env, limit)
    outcome = "interrupted" if seconds >= limit else "done"
    return Result(task, passes(task, workspace, output), outcome, seconds)


def _run(argv: list[str], workspace: Path, env: dict[str, str], limit: float) -> tuple[str, float]:
    """Its output is kept beside the workspace."""
    started, log = time.monotonic(), workspace.with_name("output")
    with log.open("wb") as output:
        process = subprocess.Popen(
            argv,
            cwd=workspace,
            env=env | {"PATH": search_path(workspace)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            start_new_session=True,
        )
    with suppress(subprocess.TimeoutExpired):
        process.wait(limit)
    seconds = time.monotonic() - started
    for ending in (signal.SIGINT, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(_PARTING_SECONDS)
    return log.read_text(errors="replace"), seconds
