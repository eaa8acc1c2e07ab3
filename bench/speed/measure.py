"""One run of one program, as the scripted model saw it."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from bench.speed.contenders import Contender
from tests.support.scripted import Received, Reply, ScriptedModel, say

PROMPT = "Look over the files and tidy the tests"


@dataclass
class Run:
    start_ms: float
    step_ms: list[float]  # from the end of each reply with a call to the next request
    memory_mb: float
    requests: list[Received]

    @property
    def fixed_bytes(self) -> int:
        """The system prompt and the tools."""
        body = self.requests[0].body
        items = body.get("messages", body.get("input"))
        system = [item["content"] for item in items if item.get("role") in ("system", "developer")]
        parts = [body.get("instructions", ""), body.get("system", ""), *system, body["tools"]]
        compact = (
            p if isinstance(p, str) else json.dumps(p, separators=(",", ":"), ensure_ascii=False)
            for p in parts
        )
        return sum(len(text.encode()) for text in compact)


def run(
    contender: Contender, model: ScriptedModel, steps: list[Reply], flags: tuple[str, ...] = ()
) -> Run:
    memory = []

    def finish(_: Received) -> Reply:
        memory.append(_peak_megabytes(process.pid))
        return say("Done.")

    model.requests.clear()
    model.script(*steps, finish)
    began = time.monotonic()
    process = subprocess.Popen(
        [*contender.argv, PROMPT, *flags],
        cwd=contender.workspace,
        env=contender.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=(log := (contender.workspace.parent / "stderr").open("w+")),
    )
    with log:
        if process.wait(600) or len(model.requests) != len(steps) + 1:
            raise SystemExit(f"{contender.argv[0]} failed:\n{Path(log.name).read_text()[-2000:]}")
    seen = list(model.requests)
    gaps = [(later.at - earlier.answered_at) * 1000 for earlier, later in pairwise(seen)]
    return Run((seen[0].at - began) * 1000, gaps, memory[0], seen)


def _peak_megabytes(pid: int) -> float:
    """The sum of the high-water marks of a process and its living descendants."""
    total = 0
    for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
        with suppress(OSError):
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            total += sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
    return total / 1024
