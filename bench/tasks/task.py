"""What a task is, how its workspace is made, and how the outcome is judged."""

import shlex
import shutil
import subprocess
import sysconfig
import tarfile
import venv
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

import httpx2

from tests.support.ken import REPOSITORY, clean_environment, write

SOURCES = REPOSITORY / ".venv" / "bench-sources"
CHECK_SECONDS = 120
_PRELUDE = """
import subprocess, sys
from os.path import exists
answer = sys.stdin.read()
read = lambda name: open(name).read()
"""
SUITE = """
assert subprocess.run([sys.executable, "-m", "pytest", "-q", "-x", "tests"]).returncode == 0
"""

# By path: a file's whole text, or (old, new) to replace text that occurs in it once.
Changes = dict[str, str | tuple[str, str]]


@dataclass(frozen=True)
class Task:
    """The assistant sees the workspace and `prompt`, and never `check` or `solution`."""

    name: str
    kind: str
    prompt: str
    files: Changes
    check: str  # Python, run in the workspace with `answer`, `read` and `exists` at hand
    solution: Changes = field(default_factory=dict)  # proves that the check can pass
    answer: str = "Done."  # likewise
    rule: str = ""  # what the user told the assistant earlier
    package: str = ""  # NAME==VERSION: its source from PyPI is the workspace that `files` changes


def planted(
    name: str, prompt: str, package: str, path: str, bug: tuple[str, str], check: str
) -> Task:
    """A bug planted in a real project. `bug` is (right, wrong)."""
    return Task(name, "fix", prompt, {path: bug}, check, {path: bug[::-1]}, package=package)


def node_check(script: str) -> str:
    """A task's check, from one that is written in JavaScript."""
    script = "const assert = require('node:assert');\n" + script + "\nconsole.log('checked');"
    return f"assert b'checked' in subprocess.check_output(['node', '-e', {script!r}])"


def source_of(package: str) -> Path:
    """The source package's archive, downloaded once."""
    name, version = package.split("==")
    archive = SOURCES / f"{name}-{version}.tar.gz"
    if not archive.exists():
        index = f"https://pypi.org/simple/{name}/"
        listing = httpx2.get(index, headers={"accept": "application/vnd.pypi.simple.v1+json"})
        files = listing.raise_for_status().json()["files"]
        url = next(f["url"] for f in files if f["filename"].endswith(f"-{version}.tar.gz"))
        SOURCES.mkdir(exist_ok=True)
        archive.write_bytes(httpx2.get(urljoin(index, url)).raise_for_status().content)
    return archive


def apply(folder: Path, changes: Changes) -> None:
    for name, change in changes.items():
        if isinstance(change, tuple):
            text = (folder / name).read_text()
            assert text.count(change[0]) == 1, f"{name} must hold {change[0]!r} once"
            change = text.replace(*change)
        write(folder, {name: change})


def make_workspace(task: Task, folder: Path) -> Path:
    """Makes `folder`, with a git repository and an environment for it. Returns the repository."""
    workspace = folder / "project"
    workspace.mkdir(parents=True)
    if task.package:
        with tarfile.open(source_of(task.package)) as archive:
            archive.extractall(folder / "unpacked", filter="data")
        [source] = (folder / "unpacked").iterdir()
        shutil.copytree(source, workspace, dirs_exist_ok=True)
    apply(workspace, task.files)
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run(["git", *command], cwd=workspace, env=clean_environment(folder), check=True)
    _make_environment(folder / "venv", workspace)
    return workspace


def _make_environment(folder: Path, workspace: Path) -> None:
    """As a developer has it: the project is importable, and pytest is installed."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    paths = [workspace / "src", workspace, sysconfig.get_path("purelib")]
    (packages / "project.pth").write_text("".join(f"{path}\n" for path in paths))
    python = shlex.quote(str(folder / "bin/python"))
    (folder / "bin/pytest").write_text(f'#!/bin/sh\nexec {python} -m pytest "$@"\n')
    (folder / "bin/pytest").chmod(0o755)


def search_path(workspace: Path) -> str:
    """PATH, with the workspace's environment active."""
    return f"{workspace.parent / 'venv/bin'}:{clean_environment(workspace)['PATH']}"


def passes(task: Task, workspace: Path, answer: str) -> bool:
    """Runs the assistant's code, outside any sandbox. Tests that it altered are put back first."""
    tests = [":(glob)**/test*", ":(glob)**/test*/**", ":(glob)**/*.test.*"]
    for pattern in tests if task.kind == "fix" else []:
        subprocess.run(["git", "checkout", "-q", pattern], cwd=workspace, capture_output=True)
    for stale in list(workspace.rglob("__pycache__")):
        shutil.rmtree(stale)
    try:
        done = subprocess.run(
            [workspace.parent / "venv/bin/python", "-B", "-c", _PRELUDE + task.check],
            cwd=workspace,
            env={"PATH": search_path(workspace), "LANG": "C.UTF-8"},
            input=answer.encode(),
            capture_output=True,
            timeout=CHECK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def is_sound(task: Task, folder: Path) -> bool:
    """Whether its check fails at first, and passes with its solution."""
    workspace = make_workspace(task, folder)
    if passes(task, workspace, "Done."):
        return False
    apply(workspace, task.solution)
    return passes(task, workspace, task.answer)
