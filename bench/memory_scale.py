"""Recall in a large store: `python -m bench.memory_scale [--items N] [--quick] [--keep FOLDER]`.

Each item joins the halves of two real rules or dialogue turns, and is linked to the one before it.
Settings are the defaults, as in bench.recall. Most of the time goes into embedding the items.

--quick embeds only the newest 1,000 items, and gives each of the others a copy of one of those
vectors. Every query is still embedded and compared with a vector for every item, so the times
are those of a full store. Which items are found, and so the size of a request, may differ.
--keep leaves the stores in a folder. A later run times those, with no import.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import mean, median, quantiles
from unittest import mock

from bench.recall import LABELS, read_lines
from kenning import Session
from kenning.app.project import Project
from tests.support.ken import SHARED, Ken
from tests.support.scripted import ScriptedModel, say
from tests.support.turns import send

QUERIES = [row["request"] for row in read_lines(LABELS / "coding_requests.jsonl")]
REAL_VECTORS = 1000  # with --quick


def items(count: int) -> str:
    paths = [SHARED / "data/rules/rules.jsonl", *sorted(SHARED.glob("data/locomo/*.items.jsonl"))]
    sources = [[row["text"].split() for row in read_lines(path)] for path in paths]
    pick, lines = random.Random(0), []
    for number in range(count):
        first, second = pick.sample(sources[0] if number % 2 else pick.choice(sources), 2)
        text = " ".join([*first[: len(first) // 2 + 1], *second[len(second) // 2 :], f"#{number}"])
        links = [{"to": f"{number - 1:08x}"}] if number else []
        lines.append(json.dumps({"id": f"{number:08x}", "text": text, "links": links}))
    return "\n".join(lines)


def spread(seconds: list[float]) -> str:
    return (
        f"median {median(seconds) * 1000:.0f} ms, p95 {quantiles(seconds, n=20)[-1] * 1000:.0f} ms"
    )


def time_search(ken: Ken, name: str) -> None:
    seconds, began = [], time.monotonic()
    with ken.start("memory", "search", "-", "--json", stdin=subprocess.PIPE) as process:
        for query in QUERIES:
            print(query, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())
            seconds.append(time.monotonic() - began)
            began = time.monotonic()
    print(
        f"  search {name}: first answer {seconds[0]:.2f} s; then {spread(seconds[1:])}", flush=True
    )


async def time_recall(ken: Ken) -> None:
    """From sending a message to the arrival of its request, each in a new conversation."""
    ken.model.otherwise, seconds = say("Done."), []
    async with Session.open(ken.workspace) as first:
        await send(first, "warm up")
        for query in QUERIES:
            async with Session(first.project) as session:
                began = time.monotonic()
                await send(session, query)
                seconds.append(ken.model.requests[-1].at - began)
    sizes = [request.size for request in ken.model.requests[1:]]
    print(f"  message to request: {spread(seconds)}")
    print(f"  request: mean {mean(sizes):,.0f} bytes, largest {max(sizes):,}")


def time_start(ken: Ken) -> None:
    seconds = []
    for query in QUERIES[:5]:
        began = time.monotonic()
        ken(query)
        seconds.append(ken.model.requests[-1].at - began)
    print(f"  start of `ken` to first request: median {median(seconds):.2f} s", flush=True)


def copy_vectors(ken: Ken, count: int) -> None:
    project = Project(ken.workspace)
    while project.knowledge.embed_backlog(0.2) > max(0, count - REAL_VECTORS):
        pass
    project.db.execute(
        "INSERT OR IGNORE INTO item_vectors (item, vector) SELECT key, vector FROM items"
        " CROSS JOIN item_vectors ON item_vectors.id = 1 + key % ?",
        (min(count, REAL_VECTORS),),
    )
    project.db.close()


def fill(ken: Ken, count: int, *, quick: bool) -> None:
    lines, began = items(count), time.monotonic()
    ken("memory", "import", "-", input=lines)
    print(f"  import: {time.monotonic() - began:.1f} s", flush=True)
    time_search(ken, "right after")
    if quick:
        copy_vectors(ken, count)
        return
    began = time.monotonic()
    with ken.start("memory", "index") as process:
        process.communicate()
    print(f"  embedding the rest: {time.monotonic() - began:.0f} s")


def measure(folder: Path, count: int, *, quick: bool) -> None:
    print(f"{count:,} items" + ", with copied vectors" * (quick and count > REAL_VECTORS))
    for name in ("home", "project"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    with closing(ScriptedModel()) as model:
        ken = Ken(folder / "home", folder / "project", model)
        with mock.patch.dict(os.environ, ken.env, clear=True):
            if not (folder / "filled").exists():
                fill(ken, count, quick=quick)
                (folder / "filled").touch()
            time_search(ken, "with every vector")
            asyncio.run(time_recall(ken))
        time_start(ken)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for count in (1000, given.items):
            folder = Path(given.keep or scratch, f"{count}{'-quick' * given.quick}").resolve()
            measure(folder, count, quick=given.quick)


if __name__ == "__main__":
    main()
