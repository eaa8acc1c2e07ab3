"""Recall in a large store: `python -m bench.memory_scale [--items N]`. It takes some minutes.

Each item joins the halves of two real rules or dialogue turns, and is linked to the one before it.
Settings are the defaults, as in bench.recall.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import time
from statistics import mean, median, quantiles
from unittest import mock

from bench.recall import LABELS, read_lines, scratch_ken
from kenning import Session
from tests.support.ken import SHARED, Ken
from tests.support.scripted import say
from tests.support.turns import send

QUERIES = [row["request"] for row in read_lines(LABELS / "coding_requests.jsonl")]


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


def measure(count: int) -> None:
    with scratch_ken() as ken:
        lines, began = items(count), time.monotonic()
        ken("memory", "import", "-", input=lines)
        print(f"{count:,} items\n  import: {time.monotonic() - began:.1f} s", flush=True)
        time_search(ken, "right after")
        began = time.monotonic()
        with ken.start("memory", "index") as process:
            process.communicate()
        print(f"  embedding the rest: {time.monotonic() - began:.0f} s")
        time_search(ken, "with every vector")
        with mock.patch.dict(os.environ, ken.env, clear=True):
            asyncio.run(time_recall(ken))
        time_start(ken)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    for count in (1000, parser.parse_args().items):
        measure(count)


if __name__ == "__main__":
    main()
