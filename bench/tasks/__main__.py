"""Coding tasks with hidden checks, through the real `ken`, and through pi on the same model file.

    python -m bench.tasks --model local/smol3 [--pi PATH] [--tuned]

A hosted model's key comes from the environment. With --pi, all runs in a network namespace with
only loopback. The checks run the model's code outside the sandbox.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bench.engine_support import model_path, scratch_home
from bench.isolation import only_loopback
from bench.tasks.held_out import HELD_OUT
from bench.tasks.practice_mixed import PRACTICE_MIXED
from bench.tasks.practice_real import PRACTICE_REAL
from bench.tasks.practice_small import PRACTICE_SMALL
from bench.tasks.runner import KEN, Result, with_kenning, with_pi
from bench.tasks.task import Task, is_sound, source_of
from bench.tasks.tuning import TUNING
from tests.support.ken import clean_environment, write

SETS = {
    "tuning": TUNING,
    "held-out": HELD_OUT,
    "practice": [*PRACTICE_SMALL, *PRACTICE_REAL, *PRACTICE_MIXED],
}
Contender = Callable[[Task, Path], Result]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local/smol3")
    parser.add_argument("--pi", help="the program, which needs Node 22.19 on PATH")
    parser.add_argument("--tuned", action="store_true", help="use what `ken model tune` kept")
    parser.add_argument("--seconds", type=float, default=200, help="the limit for one task")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["tuning", "held-out"])
    parser.add_argument("--only", nargs="+", metavar="TASK")
    parser.add_argument("--keep", type=Path, help="a new folder, for the workspaces and output")
    parser.add_argument("--check", action="store_true", help="only prove that each can be passed")
    return parser.parse_args()


@contextmanager
def pi_contender(program: str, model: Path, home: Path, limit: float) -> Iterator[Contender]:
    argv = [sys.executable, "-m", "bench.tasks.pi_engine", model]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as engine:
        try:
            provider = {
                "baseUrl": f"{engine.stdout.readline().decode().strip()}/v1",
                "api": "openai-completions",
                "apiKey": "none",
                "models": [{"id": "local", "contextWindow": 32_768}],
            }
            write(home, {".pi/agent/models.json": {"providers": {"local": provider}}})
            env = {"HOME": str(home), "LANG": clean_environment(home)["LANG"]}
            env |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
            pi = [program, "--provider", "local", "--model", "local"]
            subprocess.run([*pi, "-p", "Say OK."], env=env | _path(), cwd=home, capture_output=True)
            yield partial(with_pi, pi=pi, env=env, limit=limit)
        finally:
            engine.kill()


def _path() -> dict[str, str]:
    return {"PATH": os.environ["PATH"]}


def summary(title: str, results: list[Result]) -> str:
    real = [result for result in results if result.task.package]
    return (
        f"{title:18} {sum(r.passed for r in results):2} of {len(results)} passed "
        f"({sum(r.passed for r in real)} of {len(real)} in real projects) "
        f"in {sum(r.seconds for r in results):,.0f} s"
    )


def race(given: argparse.Namespace, tasks: list[Task], stack: ExitStack) -> None:
    scratch = stack.enter_context(scratch_home(tuned=given.tuned))
    flags = ["--model", given.model]
    # Neither is timed while its engine loads and reads its fixed prompt.
    subprocess.run([*KEN, *flags, "Say OK."], cwd=scratch / "home", capture_output=True, input=b"")
    contenders = {
        "Kenning": partial(with_kenning, flags=flags, env=dict(os.environ), limit=given.seconds)
    }
    if given.pi:
        served = pi_contender(given.pi, model_path(given.model), scratch / "pi", given.seconds)
        contenders["pi"] = stack.enter_context(served)
    results: dict[str, list[Result]] = {name: [] for name in contenders}
    for task in tasks:
        for name, contender in contenders.items():
            results[name].append(r := contender(task, (given.keep or scratch) / task.name / name))
            verdict = "pass" if r.passed else "FAIL"
            print(
                f"{task.name:32} {name:8} {verdict}  {r.outcome:12} {r.seconds:6.1f} s", flush=True
            )
    for name, all_results in results.items():
        for part in given.sets:
            print(summary(f"{name}, {part}", [r for r in all_results if r.task in SETS[part]]))
        print(summary(name, all_results))


def main() -> None:
    given = arguments()
    tasks = [task for part in given.sets for task in SETS[part]]
    tasks = [task for task in tasks if not given.only or task.name in given.only]
    for package in {task.package for task in tasks} - {""}:
        source_of(package)
    if given.check:
        with tempfile.TemporaryDirectory() as folder:
            unsound = [task.name for task in tasks if not is_sound(task, Path(folder, task.name))]
        sys.exit(f"Unsound: {', '.join(unsound)}" if unsound else 0)
    if given.pi:
        model_path(given.model)
        only_loopback()
    with ExitStack() as stack:
        race(given, tasks, stack)


main()
