"""How soon the prompt takes input, beside pi's, and what a long reply costs.

Everything runs in a network namespace that has only loopback.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import pexpect
import psutil

from bench.isolation import is_isolated, only_loopback
from bench.speed import contenders
from bench.speed.contenders import Contender
from tests.support.ken import REPOSITORY
from tests.support.scripted import ScriptedModel, say

KEY = "§"  # in neither program's banner
LENGTHS = (500, 2000, 8000)
SHAPES = {
    "code block": ("```python\n", "value_{0} = compute({0}, 'text')  # a remark\n"),
    "list": ("", "- Item {0} has **bold** words and `code` in it\n"),
    "one paragraph": ("", "Sentence {0} has **bold** words and `code` in it. "),
    "table": ("| a | b |\n|---|---|\n", "| row {0} | `code` |\n"),
}


def spawn(program: Contender) -> pexpect.spawn:
    """Without echo, so that a key shows only once the program itself has drawn it."""
    child = pexpect.spawn(
        program.argv[0],
        program.argv[1:],
        cwd=program.workspace,
        env=program.env | {"TERM": "xterm-256color"},
        dimensions=(24, 100),
        echo=False,
        timeout=300,
        maxread=65536,
        searchwindowsize=70000,
    )
    child.delaybeforesend = None
    return child


def time_to_input(program: Contender) -> float:
    """The key is typed again and again, in case the program drops those that come early."""
    start, child = time.perf_counter(), spawn(program)
    try:
        while time.perf_counter() - start < 60:
            child.send(KEY)
            if child.expect_exact([KEY.encode(), pexpect.TIMEOUT], timeout=0.01) == 0:
                return time.perf_counter() - start
        raise SystemExit(f"{program.argv[0]} never showed the key.")
    finally:
        child.close(force=True)


def reply_cost(program: Contender, model: ScriptedModel, shape: str, lines: int) -> float:
    """CPU seconds, from sending a message to seeing the end of its reply."""
    opening, line = SHAPES[shape]
    body = "".join(map(line.format, range(lines)))
    model.script(say(f"{opening}{line.format(0)}\nWARM\n"), say(f"{opening}{body}\nFINISHED\n"))
    child = spawn(program)
    try:
        child.send("warm up\r")
        child.expect_exact("WARM")
        time.sleep(1)
        process = psutil.Process(child.pid)
        before = sum(process.cpu_times()[:2])
        child.send("go\r")
        child.expect("FINISHED")
        return sum(process.cpu_times()[:2]) - before
    finally:
        child.close(force=True)


def measure(scratch: Path, pi_path: Path, rounds: int) -> bool:
    model = ScriptedModel()
    ken = contenders.kenning(scratch / "kenning", model.env())
    ken.env["KEN_CONTEXT_WINDOW"] = "1000000"
    pi = contenders.pi(scratch / "pi", scratch, model)
    pi.argv = [str(pi_path), *(word for word in pi.argv[1:] if word != "-p")]
    samples = [(time_to_input(ken), time_to_input(pi)) for _ in range(rounds + 1)][1:]
    ours, theirs = (median(column) * 1000 for column in zip(*samples, strict=True))
    print(f"First key shown: Kenning {ours:.0f} ms, pi {theirs:.0f} ms, ratio {ours / theirs:.2f}")
    print("CPU ms a line, in a reply of " + ", ".join(f"{n:,}" for n in LENGTHS) + " lines:")
    growths = []
    for shape in SHAPES:
        costs = [reply_cost(ken, model, shape, lines) / lines * 1000 for lines in LENGTHS]
        growths.append(costs[-1] / costs[0])
        print(f"  {shape:14}" + "".join(f"{cost:6.2f}" for cost in costs))
    return ours <= theirs and max(growths) <= 1.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pi", type=Path, help="pi's executable; Node 22.19 or newer must be on PATH"
    )
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    if not is_isolated():
        subprocess.run([REPOSITORY / "bin/ken", "--version"], check=True)  # sets up .venv
    only_loopback()
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if measure(Path(scratch), arguments.pi.absolute(), arguments.rounds) else 1


if __name__ == "__main__":
    raise SystemExit(main())
