"""What `ken serve` holds after many turns, sent through its HTTP API.

python -m bench.serving [--turns N] [--each N]

Each turn reads a file, edits it and runs a sandboxed command. A conversation has `--each` of them.
"""

import argparse
import time

import psutil

from bench.scratch import scratch_ken
from tests.memory.helpers import judges_of
from tests.support.ken import wait_for
from tests.support.scripted import call, say
from tests.web.served import Served

SAMPLES = 10
FILLER = "".join(f"total += price_of(line_{number}) * quantity\n" for number in range(200))


def work(number):
    edit = {"path": "a.py", "old_string": f"# {number}\n", "new_string": f"# {number + 1}\n"}
    return [
        call("read_files", paths=["a.py"]),
        call("edit_files", files=[edit]),
        call("command", command=f"echo {number} >> ran.log; head -50 a.py"),
        say(f"Turn {number} is done."),
    ]


def held(server):
    """Megabytes, descriptors, threads and child processes."""
    megabytes, children = server.memory_info().rss / 1e6, server.children(recursive=True)
    return round(megabytes), server.num_fds(), server.num_threads(), len(children)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=500)
    parser.add_argument("--each", type=int, default=5)
    options = parser.parse_args()
    with scratch_ken() as ken:
        model = ken.model
        ken.write({"a.py": f"# 0\n{FILLER}"})
        ken.commit()
        served = Served(ken, env={"KEN_OFFLINE": "1", "KEN_MODE": "auto", "KEN_LEARNING": None})
        server, session, began = psutil.Process(served.process.pid), None, time.monotonic()
        row = "{:>6}{:>9}{:>5}{:>13}{:>9}{:>11}".format
        print(row("turns", "seconds", "MB", "descriptors", "threads", "processes"))
        try:
            for number in range(options.turns):
                model.script(*work(number))
                session = served.turn(f"turn {number}", session if number % options.each else None)
                model.requests.clear()
                model.side_requests.clear()
                if not number or not (number + 1) % max(1, options.turns // SAMPLES):
                    print(
                        row(number + 1, round(time.monotonic() - began), *held(server)), flush=True
                    )
        finally:
            served.stop()
            wait_for(lambda: not judges_of(ken))
        assert ken.read("a.py").startswith(b"# %d\n" % options.turns), "every edit was made"
        assert len(ken.read("ran.log").split()) == options.turns, "every command ran"


if __name__ == "__main__":
    main()
