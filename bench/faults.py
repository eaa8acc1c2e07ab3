"""The long form of the crash test: `python -m bench.faults [--kills N]`."""

import argparse
import tempfile
from pathlib import Path

from tests.faults import killing
from tests.support.ken import Ken
from tests.support.scripted import ScriptedModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    kills, seed, model = parser.parse_args().kills, 0, ScriptedModel()
    with tempfile.TemporaryDirectory() as scratch:
        ken = Ken(Path(scratch, "home").resolve(), Path(scratch, "project").resolve(), model)
        killing.prepare(ken)
        cut_short = 0
        while cut_short < kills:
            print(f"\rseed {seed}", end="", flush=True)
            cut_short += killing.kill_once(ken, model, seed)
            model.requests.clear()
            seed += 1
    print(f"\n{cut_short} turns were killed part-way, in {seed} runs, and every check held.")


if __name__ == "__main__":
    main()
