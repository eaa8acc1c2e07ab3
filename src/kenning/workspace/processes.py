"""Runs commands so that none can wait for input or outlive Kenning."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kenning.config.secrets import is_secret_name
from kenning.workspace.programs import find_program, search_path

# Standard input is a pipe that only we hold. It closes even if we are killed with -9, and a
# watcher in the command's process group then kills the group. Programs such as `timeout` start a
# group or a session of their own, so it first looks for the rest of the family. A Mac has no /proc,
# and its ps tells no session.
_WITH_LIFELINE = """exec 3<&0 </dev/null
(
    trap "" TERM
    read -r _ <&3
    table=
    [ -d /proc/self ] || table=$(/bin/ps -A -o pid= -o ppid= -o pgid= -o pgid=)
    for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" && set -- ${line%% *} ${line##*) } && table="$table $1 $3 $4 $5"
    done
    family=" $$ " known= groups=
    while [ "$family" != "$known" ]; do
        known=$family
        set -- $table
        while [ $# -ge 4 ]; do
            case $family in
                *" $1 "*) ;;
                *" $2 "* | *" $4 "*) family="$family$1 "; [ $3 = $$ ] || groups="$groups -$3" ;;
            esac
            shift 4
        done
    done
    for group in $groups; do kill -KILL $group; done
    kill -KILL 0
) >/dev/null 2>&1 &
exec "$@" 3<&-"""
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # keeps a prepared message, and an empty one aborts the commit
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}
GRACE_SECONDS = 0.5
_CHUNK_BYTES = 65536
_HAS_PROC = os.path.isdir("/proc")

Popen = Callable[..., subprocess.Popen[bytes]]


def command_environment(
    user: Mapping[str, str], session_id: str, withheld: set[str]
) -> dict[str, str]:
    """The user's environment, less Kenning's keys. Nothing from a .env is in it."""
    kept = {name: value for name, value in user.items() if name not in withheld}
    return {**kept, **_UNATTENDED, "KEN_SESSION": session_id}


def bash(command: str) -> list[str]:
    return [find_program("bash") or "/bin/bash", "-c", command]


def _pids() -> Iterable[int]:
    if _HAS_PROC:  # which spares each command an import
        return map(int, filter(str.isdigit, os.listdir("/proc")))
    import psutil

    return psutil.pids()


def _sessions_below(leader: int) -> set[int]:
    """The sessions that a command's descendants have started. A daemon is not found."""
    import psutil

    kin = {}
    for pid in _pids():
        with suppress(OSError, psutil.Error):
            kin[pid] = psutil.Process(pid).ppid(), os.getsid(pid)
    family = {leader}
    while more := {pid for pid in kin.keys() - family if not family.isdisjoint(kin[pid])}:
        family |= more
    return {kin[pid][1] for pid in family & kin.keys()}


class Process:
    """A command in a process group of its own, which ends as a whole when the command does."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        on_output: Callable[[bytes], None],
        popen: Popen = subprocess.Popen,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_output = on_output
        self._ended: asyncio.Future[int] = self._loop.create_future()
        self._child = popen(
            ["/bin/sh", "-c", _WITH_LIFELINE, "sh", *argv],
            cwd=cwd,
            env={**env, "PWD": str(cwd)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._sessions = {self._child.pid}
        assert self._child.stdout
        self._output = self._child.stdout.fileno()
        os.set_blocking(self._output, False)
        self._loop.add_reader(self._output, self._read)
        # asyncio's own wait would also wait for `sleep 20 &` to let go of the pipe.
        threading.Thread(target=self._wait_for_exit, daemon=True).start()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def status(self) -> int | None:
        return self._ended.result() if self._ended.done() else None

    async def wait(self, seconds: float | None = None) -> int | None:
        """The exit status, or None if it is still running after that long."""
        await asyncio.wait([self._ended], timeout=seconds)
        return self.status

    async def stop(self) -> None:
        if self.status is not None:
            return
        self._sessions |= _sessions_below(self._child.pid)
        self._signal(signal.SIGTERM)
        try:
            await self.wait(GRACE_SECONDS)
        finally:
            self.kill()
        await self.wait(GRACE_SECONDS)

    def kill(self) -> None:
        if self.status is None:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        for group in self._groups():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)

    def _groups(self) -> set[int]:
        """Those of the command's sessions."""
        groups = {self._child.pid}
        for pid in _pids():
            with suppress(OSError):
                if os.getsid(pid) in self._sessions:
                    groups.add(os.getpgid(pid))
        return groups

    def _read(self) -> bool:
        try:
            chunk = os.read(self._output, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        if chunk:
            self._on_output(chunk)
        else:
            self._loop.remove_reader(self._output)
        return bool(chunk)

    def _wait_for_exit(self) -> None:
        status = self._child.wait()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._finish, status)

    def _finish(self, status: int) -> None:
        self.kill()
        self._ended.set_result(status if status >= 0 else 128 - status)
        # Bounded, because a daemon that left the group can go on writing.
        for _ in range(64):
            if not self._read():
                break
        self._loop.remove_reader(self._output)
        assert self._child.stdin and self._child.stdout
        self._child.stdin.close()
        self._child.stdout.close()


def helper_environment() -> dict[str, str]:
    """For a Python process of Kenning's own: no secret, and no module or program of a project's."""
    kept = {name: value for name, value in os.environ.items() if not is_secret_name(name)}
    kept["PATH"] = search_path()
    listed = map(os.path.abspath, filter(None, kept.pop("PYTHONPATH", "").split(os.pathsep)))
    return kept | {"PYTHONPATH": os.pathsep.join(path for path in listed if path in sys.path)}
