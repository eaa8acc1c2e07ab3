"""The sandbox on Linux."""

import os
import shutil
import subprocess
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from kenning.store.folders import data_folder
from kenning.workspace.sandbox.placeholders import is_placeholder, placeholders
from kenning.workspace.sandbox.policy import Policy, SandboxedCommand
from kenning.workspace.sandbox.seccomp import MACHINES
from kenning.workspace.sandbox.socket_broker import filtered_thread

_TMP = Path("/tmp")
_OWN = "ken-tmp"  # TMPDIR, where no name is taken by a read-only folder of the real /tmp
# Root keeps its capabilities unless told otherwise, and could undo every mount.
_ISOLATED = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")

_preparing = threading.Lock()


class _UnavailableError(Exception):
    pass


def problem() -> str | None:
    try:
        with _preparing:
            _prepared()
    except _UnavailableError as error:
        return str(error)
    return None


@contextmanager
def confined(argv: Sequence[str], policy: Policy, scratch: Path) -> Iterator[SandboxedCommand]:
    thread, start = _prepared()

    def popen(*arguments: Any, **options: Any) -> subprocess.Popen[Any]:
        return thread.submit(subprocess.Popen, *arguments, **options).result()

    with suppress(FileExistsError):
        (scratch / _OWN).mkdir()
    with placeholders(policy.root, policy.reserved):
        line = [*start, *_mounts(policy, scratch), "--chdir", str(policy.root), "--", *argv]
        temporary = _TMP if _TMP in policy.writable else _TMP / _OWN
        yield SandboxedCommand(line, policy.variables(temporary), popen)


@cache
def _prepared() -> tuple[ThreadPoolExecutor, list[str]]:
    """The thread to start a sandbox from, and the words that start one. Both have been tried."""
    if not (bwrap := shutil.which("bwrap")):
        raise _UnavailableError(
            "bubblewrap is not installed. Install it with your package manager: "
            "`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`."
        )
    if (machine := os.uname().machine) not in MACHINES:
        raise _UnavailableError(
            f"The sandbox needs {' or '.join(MACHINES)}, and this machine is {machine}."
        )
    try:
        thread = filtered_thread(MACHINES[machine])
    except OSError as error:
        raise _UnavailableError(
            f"The sandbox needs a kernel with seccomp filters ({error.strerror})."
        ) from error
    starts = [[bwrap, *_ISOLATED, *_SYSTEM]]
    if entering := _shared_loopback(bwrap):
        starts.insert(0, [*entering, bwrap, *_ISOLATED, "--share-net", *_SYSTEM])
    for start in starts:
        line = [*start, "/bin/sh", "-c", ":"]
        trial = thread.submit(subprocess.run, line, stdin=DEVNULL, capture_output=True).result()
        if trial.returncode == 0:
            return thread, start
    raise _UnavailableError(
        f"bubblewrap cannot start ({trial.stderr.decode(errors='replace').strip()}). It needs "
        "unprivileged user namespaces. In a container, allow it to create namespaces and mount "
        "/proc. On Ubuntu 24.04, run: sudo apt install apparmor-profiles && sudo cp "
        "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
        "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
    )


def _shared_loopback(bwrap: str) -> list[str]:
    """The words that enter a network with only a loopback, where commands can reach each other."""
    if not (nsenter := shutil.which("nsenter", path=os.defpath)):
        return []
    maker = [bwrap, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/"]
    maker += ["/bin/sh", "-c", "echo $$; read -r _"]
    with subprocess.Popen(maker, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
        assert process.stdout
        try:
            folder = f"/proc/{int(process.stdout.readline())}/ns"
            # The namespaces last for as long as we hold them open.
            held = {kind: os.open(f"{folder}/{kind}", os.O_RDONLY) for kind in ("user", "net")}
        except (OSError, ValueError):
            return []
    options = [f"--{kind}=/proc/{os.getpid()}/fd/{number}" for kind, number in held.items()]
    return [nsenter, "--preserve-credentials", *options]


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
    for path, substitute in policy.substitutes.items():
        mounts[path] = ("--ro-bind-try", str(substitute))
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
