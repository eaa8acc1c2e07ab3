"""The commands that a session has running."""

import asyncio
import shutil
import subprocess
import tempfile
from codecs import getincrementaldecoder
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from kenning.protocol.errors import ToolError
from kenning.tools.output import OutputBuffer
from kenning.workspace.processes import Popen, Process

MAX_JOBS = 16
MAX_OUTPUT_BYTES = 256_000_000  # between two reads; past it the command is stopped
MAX_LIVE_BYTES = 200_000  # shown while it runs


class Job:
    """A running command, and the output that the model has not read yet."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        new_buffer: Callable[[], OutputBuffer],
        progress: Callable[[str], None] | None = None,
        popen: Popen = subprocess.Popen,
    ) -> None:
        self._new_buffer = new_buffer
        self._unread = new_buffer()
        self._progress = progress
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self._flooded = False
        self.explain: Callable[[str, int | None], str] = lambda output, status: ""
        self.process = Process(argv, cwd, env, self._receive, popen)

    def read(self) -> str:
        unread, self._unread = self._unread, self._new_buffer()
        text = unread.finish()
        if self._flooded:
            text += f"\n[Stopped: it wrote over {MAX_OUTPUT_BYTES:,} bytes.]"
        if note := self.explain(text, self.process.status):
            text = f"{text.rstrip()}\n{note}".lstrip("\n")
        return text

    def _receive(self, chunk: bytes) -> None:
        if self._progress and self._unread.size < MAX_LIVE_BYTES:
            self._progress(self._decoder.decode(chunk))
        self._unread.write(chunk)
        if self._unread.size > MAX_OUTPUT_BYTES:
            self._flooded = True
            self.process.kill()


class Jobs:
    """Background commands. They end with the session."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}

    @cached_property
    def scratch(self) -> Path:
        """The temporary folder that this session's sandboxed commands share."""
        return Path(tempfile.mkdtemp(prefix="ken-sandbox-")).resolve()

    @property
    def running(self) -> list[str]:
        return [id_ for id_, job in self._jobs.items() if job.process.status is None]

    def start(self, launch: Callable[[], Job]) -> str:
        if len(self.running) >= MAX_JOBS:
            raise ToolError(f"{MAX_JOBS} jobs are running already. Stop one first.")
        job_id = str(len(self._jobs) + 1)
        self._jobs[job_id] = launch()
        return job_id

    def get(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            raise ToolError(f"No job {job_id!r}. Running: {', '.join(self.running) or 'none'}.")
        return self._jobs[job_id]

    async def close(self) -> None:
        await asyncio.gather(*(job.process.stop() for job in self._jobs.values()))
        for job in self._jobs.values():
            job.read()  # closes its file
        if "scratch" in self.__dict__:
            shutil.rmtree(self.scratch, ignore_errors=True)
