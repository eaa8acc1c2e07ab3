"""Small coding tasks with hidden checks, through the real `ken`.

    python -m bench.tasks --model local/tiny

Keys come from the environment. The checks run the model's code outside the sandbox.
"""

import argparse
import json
import os
from dataclasses import asdict

from bench.engine_support import scratch_home
from bench.tasks.cases import TASKS
from bench.tasks.runner import attempt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-steps", default="12")
    parser.add_argument("--seconds", type=float, default=600, help="the limit for one task")
    parser.add_argument("--only", nargs="+", choices=[task.name for task in TASKS])
    parser.add_argument("--json", action="store_true", help="one result a line")
    given = parser.parse_args()
    flags, results = ["--model", given.model, "--max-steps", given.max_steps], []
    with scratch_home() as folder:
        for task in TASKS:
            if given.only and task.name not in given.only:
                continue
            results.append(
                r := attempt(task, folder / task.name, flags, dict(os.environ), given.seconds)
            )
            line = (
                f"{r.task:17} {r.kind:9} {'pass' if r.passed else 'FAIL'}  {r.outcome:12}"
                f"{r.steps:3} steps {r.tokens:8,} tokens {r.seconds:7.1f} s"
            )
            print(json.dumps(asdict(r)) if given.json else line, flush=True)
    if not given.json:
        print(
            f"{given.model}: {sum(r.passed for r in results)} of {len(results)} passed, "
            f"{sum(r.steps for r in results)} steps, {sum(r.tokens for r in results):,} tokens, "
            f"{sum(r.seconds for r in results):.0f} s"
        )


main()
