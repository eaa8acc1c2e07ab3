"""The sandbox on Linux."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from kenning.store.folders import data_folder
from kenning.workspace.sandbox.placeholders import is_placeholder, placeholders
from kenning.workspace.sandbox.policy import Launch, Policy
from kenning.workspace.sandbox.seccomp import MACHINES, socket_filter

_TMP = Path("/tmp")
_OWN = "ken-tmp"  # TMPDIR, where no name is taken by a read-only folder of the real /tmp
# Root keeps its capabilities unless told otherwise, and could undo every mount.
_ISOLATED = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


@cache
def _program() -> str | None:
    return shutil.which("bwrap")


def problem() -> str | None:
    if not _program():
        return (
            "bubblewrap is not installed. Install it with your package manager: "
            "`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`."
        )
    if (machine := os.uname().machine) not in MACHINES:
        return f"The sandbox needs {' or '.join(MACHINES)}, and this machine is {machine}."
    with _started([], ["/bin/sh", "-c", ":"]) as launch:
        trial = subprocess.run(
            launch.argv, stdin=subprocess.DEVNULL, capture_output=True, pass_fds=launch.pass_fds
        )
    if trial.returncode == 0:
        return None
    return (
        f"bubblewrap cannot start ({trial.stderr.decode(errors='replace').strip()}). It needs "
        "unprivileged user namespaces: on Ubuntu, give bwrap an AppArmor profile that allows "
        "`userns`; in a container, allow it to create namespaces and mount /proc."
    )


@contextmanager
def confined(argv: Sequence[str], policy: Policy, scratch: Path) -> Iterator[Launch]:
    with suppress(FileExistsError):
        (scratch / _OWN).mkdir()
    with (
        placeholders(policy.root, policy.reserved),
        _started([*_mounts(policy, scratch), "--chdir", str(policy.root)], argv) as launch,
    ):
        temporary = _TMP if _TMP in policy.writable else _TMP / _OWN
        yield Launch(launch.argv, policy.variables(temporary), launch.pass_fds)


@contextmanager
def _started(options: list[str], argv: Sequence[str]) -> Iterator[Launch]:
    with open(os.memfd_create("seccomp"), "w+b", buffering=0) as program:
        program.write(socket_filter(os.uname().machine))
        program.seek(0)
        seccomp = ("--seccomp", str(program.fileno()))
        line = [str(_program()), *_ISOLATED, *seccomp, *_SYSTEM, *options, "--", *argv]
        yield Launch(line, pass_fds=[program.fileno()])


def _mounts(policy: Policy, scratch: Path) -> list[str]:
    mounts: dict[Path, tuple[str, ...]] = {_TMP: ("--bind", str(scratch))}
    writable = [*policy.writable, policy.cache]
    # What lies around a workspace under /tmp is read-only as anywhere else, not silently private.
    around = [
        Path(*path.parts[:3])
        for path in [*writable, *policy.visible]
        if path.parts[:2] == _TMP.parts and _TMP not in writable and path != _TMP
    ]
    for path in [*around, *policy.visible]:
        mounts[path] = ("--ro-bind-try", str(path))
    for path in [*writable, *policy.pinned]:
        mounts[path] = ("--bind-try", str(path))
    for path in [*policy.read_only, *policy.reserved]:
        is_dead_socket = is_placeholder(path) and not path.is_dir()
        mounts[path] = ("--ro-bind-try", str(_empty_file() if is_dead_socket else path))
    emptied = []
    for path in policy.hidden:
        if os.path.isdir(path):
            mounts[path] = ("--tmpfs",)
            emptied += ["--remount-ro", str(path)]
        elif os.path.exists(path) and not is_placeholder(path):
            mounts[path] = ("--ro-bind", os.devnull)  # a device cannot be opened on this mount
    outermost_first = sorted(mounts, key=lambda path: len(path.parts))
    return [word for path in outermost_first for word in (*mounts[path], str(path))] + emptied


def _empty_file() -> Path:
    path = data_folder() / "empty"
    if not path.exists():
        path.touch()
    return path
