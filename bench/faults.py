"""The long form of the crash tests: `python -m bench.faults [KIND ...] [--kills N]`."""

import argparse
import itertools

from bench.scratch import scratch_ken
from tests.faults import killing, killing_git, killing_learning, killing_undo

KINDS = {"turn": killing, "undo": killing_undo, "git": killing_git, "learning": killing_learning}


def run(name: str, kills: int) -> None:
    """A check that fails ends it, with its seed on the screen."""
    kind, cut_short = KINDS[name], 0
    with scratch_ken() as ken:
        kind.prepare(ken)
        for seed in itertools.count():
            print(f"\r{name}: seed {seed}", end="", flush=True)
            cut_short += kind.kill_once(ken, ken.model, seed)
            ken.model.requests.clear()
            if cut_short >= kills:
                break
    print(f"\r{name}: {cut_short} were killed part-way, in {seed + 1} runs, and every check held.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)}")
    parser.add_argument("--kills", type=int, default=200, help="of each kind")
    options = parser.parse_args()
    if unknown := set(options.kinds) - KINDS.keys():
        parser.error(f"no such kind: {', '.join(unknown)}")
    for name in options.kinds or KINDS:
        run(name, options.kills)


if __name__ == "__main__":
    main()
