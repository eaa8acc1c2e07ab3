"""Gives one task to the real `ken`, in a scratch workspace, and judges what it left."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench.tasks.cases import Task

CHECK_SECONDS = 20
_PRELUDE = """
import sys
from os.path import exists
answer = sys.stdin.read()
read = lambda name: open(name).read()
"""


@dataclass(frozen=True)
class Result:
    task: str
    kind: str
    passed: bool
    outcome: str
    steps: int
    tokens: int
    seconds: float


def write_files(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def passes(task: Task, folder: Path, answer: str) -> bool:
    argv = [sys.executable, "-B", "-c", _PRELUDE + task.check]
    try:
        done = subprocess.run(
            argv,
            cwd=folder,
            env={},
            input=answer.encode(),
            capture_output=True,
            timeout=CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def attempt(
    task: Task, folder: Path, flags: list[str], env: dict[str, str], limit: float
) -> Result:
    write_files(folder, task.files)
    ken = [sys.executable, "-P", "-m", "kenning"]
    if task.rule:
        add = [*ken, "memory", "add", task.rule]
        subprocess.run(add, cwd=folder, env=env, check=True, capture_output=True)
    started = time.monotonic()
    argv = [*ken, "run", "--json", "--mode", "auto", *flags, task.prompt]
    with subprocess.Popen(
        argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        try:
            output, _ = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate()
    seconds = time.monotonic() - started
    if not output:
        raise SystemExit(f"ken did not start: exit status {process.returncode}")
    ended = json.loads(output.splitlines()[-1])
    usage = ended.get("usage", {})
    return Result(
        task.name,
        task.kind,
        passes(task, folder, ended.get("answer", "")),
        ended["outcome"],
        ended.get("steps", 0),
        usage.get("input_tokens", 0) + usage.get("output_tokens", 0),
        round(seconds, 1),
    )
