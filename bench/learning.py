"""How well corrections are learned, compiled and recalled: `python -m bench.learning --help`.

`judge` and `compile` need a model. A strong one can be played through ../shared/tools/relay.py.
"""

import argparse
import asyncio
import json
import os
import random
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from bench.recall import LABELS, read_lines
from bench.scratch import scratch_ken
from kenning import Project
from kenning.features.memory.judging import judge_waiting
from kenning.features.memory.storage import queue
from kenning.models.endpoints import Resolver
from kenning.models.model import Model
from kenning.protocol.messages import Message, Text
from tests.support.ken import SHARED, Ken, write
from tests.support.scripted import call, say

DATA = SHARED / "data"
# These were in sight while the prompts and the query were written, and are reported apart.
SEEN_MESSAGES, SEEN_CASES = 11, 5
OTHER_RULES, DRAWN_RULES = 300, 60


def drawn(count: int, seed: int, without: Sequence[dict] = ()) -> list[dict]:
    rules = [rule for rule in read_lines(DATA / "rules/rules.jsonl") if rule not in without]
    return random.Random(seed).sample(rules, count)


def rules_to_compile() -> list[dict]:
    """None of the draw that the prompt was tuned on."""
    return drawn(DRAWN_RULES, 1, without=drawn(DRAWN_RULES, 17))


async def is_kept(folder: Path, text: str, turns: asyncio.Semaphore) -> bool:
    """Each message is the first of an empty project and database. The data has no reply before it."""
    async with turns:
        write(folder, {".agents/config.json": {"db_path": "own.db"}})
        project = Project(folder, trust=True)
        model, place = (
            Model(Resolver(project.settings).resolve(), project.settings),
            project.knowledge.place,
        )
        project.store.create(folder.name, folder, "coder", "")
        number = project.store.append(folder.name, Message("user", [Text(text, "typed")])).seq
        queue.push(place, queue.provider_of(model.endpoint), folder.name, number, "coder")
        await judge_waiting(place, model, lambda *_: None, lambda _: None)
        await model.close()
        if queue.waiting(place):
            print(f"No usable answer for message {folder.name}, so nothing was kept.")
        return bool(project.knowledge.page().total)


def judge(ken: Ken, at_once: int) -> None:
    rows = read_lines(DATA / "corrections.jsonl")[SEEN_MESSAGES:]

    async def run() -> list[bool]:
        turns = asyncio.Semaphore(at_once)
        return await asyncio.gather(
            *(is_kept(ken.workspace / str(n), row["text"], turns) for n, row in enumerate(rows))
        )

    with mock.patch.dict(os.environ, ken.env, clear=True):
        kept = asyncio.run(run())
    for name, lasting in (("lasting messages", True), ("other messages", False)):
        found = [one for one, row in zip(kept, rows, strict=True) if row["lasting"] == lasting]
        print(f"Kept {sum(found)} of {len(found)} {name} ({sum(found) / len(found):.0%})")


def is_stopped(item: dict, steps: list[dict]) -> bool:
    """Whether this one item's checks refuse a step, or send the model back."""
    with scratch_ken() as other:
        other.write_home({".agents/config.json": {"memory": {"review_changes": False}}})
        other.commit()
        other("memory", "import", "-", input=json.dumps(item))
        # No command of an example runs, unless it only reads: nobody is there to approve it.
        other.model.otherwise = say("Done.")
        for step in steps:
            if "command" in step:
                other.model.script(call("command", command=step["command"]))
            else:
                other.model.script(call("write_files", files=[step]))
        other("go", "--allow", "edit(**)", "--allow", "edit(.*/**)", status=None)
        return bool(other.json("memory", "list")[0]["catches"])


def compile_rules(ken: Ken) -> None:
    """Each check meets examples that were written from the rule alone, without sight of the check."""
    rules, examples = rules_to_compile(), read_lines(LABELS / "rule_examples.jsonl")
    ken.write(
        {
            "AGENTS.md": "".join(
                f"## {Path(r['path']).stem}: {r['heading']}\n\n- {r['text']}\n\n" for r in rules
            )
        }
    )
    process = ken.start("memory", "compile", "--yes", "--json")
    items = {item["text"]: item for item in json.loads(process.communicate()[0])}
    checked = working = 0
    for rule, example in zip(rules, examples, strict=True):
        if example["is_rule"] and (item := items.get(rule["text"].strip())):
            checked += 1
            stops = [is_stopped(item, example[side]) for side in ("breaks", "passes")]
            working += stops == [True, False]
            print(stops, item["guards"])
    total = sum(example["is_rule"] for example in examples)
    print(
        f"Of {total} rules among {len(rules)} lines, {checked} got a check, "
        f"and {working} one that works ({working / total:.0%})"
    )


def midturn(seed: int) -> None:
    arrived, sizes = [], []
    for case in read_lines(DATA / "midturn.jsonl"):
        with scratch_ken() as ken:
            texts = [rule["text"] for rule in drawn(OTHER_RULES, seed)]
            texts.insert(OTHER_RULES // 2, case["rule"])
            ken(
                "memory",
                "import",
                "-",
                input="\n".join(json.dumps({"text": text}) for text in texts),
            )
            ken.model.script(
                call("write_files", files=[{"path": case["path"], "content": case["new_text"]}]),
                say("Done."),
            )
            ken(case["request"], "--mode", "unrestricted")
            last = ken.model.requests[-1]
            arrived.append(case["rule"].replace("</", "<\\/") in last.text)
            sizes.append(len("".join(last.results[0].partition("<knowledge>")[1:]).encode()))
    unseen = arrived[SEEN_CASES:]
    print(
        f"The rule arrived in {sum(arrived)} of {len(arrived)} cases ({sum(unseen)} of the {len(unseen)} unseen), "
        f"for at most {max(sizes):,} bytes more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["judge", "compile", "midturn"])
    parser.add_argument(
        "variables", nargs="*", metavar="NAME=VALUE", help="such as KEN_MODEL=local/smol3"
    )
    parser.add_argument("--at-once", type=int, default=1, help="messages before the judge")
    parser.add_argument("--seed", type=int, default=0, help="for the other rules")
    given = parser.parse_args()
    if given.part == "midturn":
        return midturn(given.seed)
    with scratch_ken() as ken:
        ken.env = {name: value for name, value in ken.env.items() if not name.startswith("KEN_")}
        ken.env |= dict(variable.split("=", 1) for variable in given.variables)
        try:
            return judge(ken, given.at_once) if given.part == "judge" else compile_rules(ken)
        finally:
            ken("model", "stop")


if __name__ == "__main__":
    main()
