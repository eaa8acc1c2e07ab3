"""Times checkpoints in a large tree and in a small one.

    .venv/bin/python -m bench.checkpoints [FILES]

Exits 1 if the median of any checkpoint after the first is over the target.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from kenning.config.schema import MB, CheckpointConfig
from kenning.features.undo.checkpoints.journal import TurnName
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.features.undo.checkpoints.store import CheckpointStore, store_file

TARGET_MS = 200
ROUNDS = 15
FILES_A_FOLDER = 25


def make_tree(root, count):
    """Source-like files of about 4 kB, in a repository with an ignored folder."""
    draw = random.Random(0)
    lines = [f"value_{draw.getrandbits(32):x} = compute({n}, 'some text')\n" for n in range(5000)]
    for n in range(count):
        folder = root / f"package{n // 1000}" / f"module{n // FILES_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{n}.py").write_text("".join(draw.choices(lines, k=draw.randint(10, 180))))
    for n in range(count // 10):
        (root / "node_modules" / f"library{n}").mkdir(parents=True)
    (root / ".gitignore").write_text("node_modules/\n*.log\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    os.sync()


def measure(root):
    """The name of each kind of checkpoint, with its times in milliseconds."""
    times, turn, roots = {}, TurnName("bench", 1), [bytes(root)]

    def timed(name, recorder, method, *arguments):
        started = time.perf_counter()
        with recorder.working():
            result = method(recorder, *arguments)
        times.setdefault(name, []).append((time.perf_counter() - started) * 1000)
        return result

    def opened():
        return closing(Recorder(CheckpointStore(store_file(root), CheckpointConfig())))

    changes = {
        "changed nothing": lambda n: None,
        "changed a file": lambda n: (root / "package0/module0/file0.py").write_text(f"{n}\n"),
        "made a file": lambda n: (root / f"package0/module0/new{n}.py").write_text(f"{n}\n"),
    }
    with opened() as recorder:
        watch = timed("the first", recorder, Recorder.before_command, turn, "", roots)
        with recorder.working():
            recorder.after_call(watch)
        for n in range(ROUNDS):
            for name, change in changes.items():
                watch = timed(
                    "before a command", recorder, Recorder.before_command, turn, "", roots
                )
                change(n)
                timed(f"after one that {name}", recorder, Recorder.after_call, watch)
            file = root / f"edited{n}.py"
            watch = timed(
                "before a file tool", recorder, Recorder.before_tool, turn, [bytes(file)], []
            )
            file.write_text("text\n")
            timed("after a file tool", recorder, Recorder.after_call, watch)
        assert len(recorder.journal.changes(1)) == 3 * ROUNDS
    for _ in range(ROUNDS):
        with opened() as recorder:
            watch = timed(
                "with nothing in memory", recorder, Recorder.before_command, turn, "", roots
            )
            with recorder.working():
                recorder.after_call(watch)
    return times


def main():
    slowest = 0
    for count in (int(sys.argv[1]) if sys.argv[1:] else 50_000, 200):
        with tempfile.TemporaryDirectory() as scratch:
            home, root = Path(scratch).resolve() / "home", Path(scratch).resolve() / "project"
            environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
            with mock.patch.dict(os.environ, environment, clear=True):
                make_tree(root, count)
                times = measure(root)
                print(f"{count:,} files, stored in {store_file(root).stat().st_size / MB:.1f} MB")
        for name, values in times.items():
            median = statistics.median(values)
            print(f"  {name:32}{median:9.1f} ms median{max(values):9.1f} ms at most")
            slowest = max(slowest, median * (name != "the first"))
    return int(slowest > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
