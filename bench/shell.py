"""How often the gate asks about real one-liners, and what a shell step costs.

Run: .venv/bin/python -m bench.shell
The one-liners come from ../shared/data/shell, and are judged but never run.
"""

import os
import statistics
from collections import Counter
from itertools import pairwise
from unittest import mock

from bench.scratch import scratch_ken
from kenning.app.session import Session
from kenning.protocol.effects import Run
from tests.support.ken import REPOSITORY, SHARED, Ken
from tests.support.scripted import call, say

STEPS = 40
TIMED = [
    ("smart", "ls"),
    ("smart", "git status --short"),
    ("smart", "git diff"),
    ("smart", "rg number"),
    ("auto", "sh -c :"),
    ("unrestricted", "sh -c :"),
]


def classify(ken: Ken) -> None:
    commands = (SHARED / "data/shell/commands.txt").read_text().split("\n")
    rows = (REPOSITORY / "tests/permissions/shell_labels.tsv").read_text().splitlines()
    counts: Counter[tuple[str, str]] = Counter()
    with mock.patch.dict(os.environ, ken.env, clear=True):
        gate = Session.open(ken.workspace)._context.gate
        for number, _, label in (row.split("\t") for row in rows if not row.startswith("#")):
            verdict = gate.judge([Run(commands[int(number) - 1])])
            counts[label, "all"] += 1
            counts[label, "proven"] += not verdict.may_write
            counts[label, "unasked"] += verdict.outcome == "allow"
    print("| model's label | commands | proven to write nothing | run unasked |\n|---|---|---|---|")
    for label in ("writes", "runs", "reads"):
        cells = " | ".join(str(counts[label, column]) for column in ("all", "proven", "unasked"))
        print(f"| {label} | {cells} |")


def time_steps(ken: Ken) -> None:
    ken.write({f"src/part{n // 10}/file{n}.py": f"number = {n}\n" for n in range(200)})
    ken.commit()
    ken.write({f"src/part0/file{n}.py": "changed = True\n" for n in range(5)})
    print("\n| mode | command | median ms a step |\n|---|---|---|")
    for mode, command in TIMED:
        ken.model.requests.clear()
        # Each differs, or the turn would be stopped as a loop.
        steps = (call("command", command=f"{command} # {n}") for n in range(STEPS))
        ken.model.script(*steps, say("Done."))
        ken("--mode", mode, "go")
        gaps = [after.at - before.answered_at for before, after in pairwise(ken.model.requests)]
        print(f"| {mode} | `{command}` | {statistics.median(gaps) * 1000:.1f} |")


def main() -> None:
    with scratch_ken() as ken:
        if (SHARED / "data/shell").is_dir():
            classify(ken)
        time_steps(ken)


if __name__ == "__main__":
    main()
