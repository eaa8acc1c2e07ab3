"""How well knowledge is found: `python -m bench.recall`.

Items go in through `ken memory import`, and questions through `ken memory search`, with default
settings. Recall@10 is the mean share of a question's evidence among its first ten results.
"""

import argparse
import json
from pathlib import Path
from statistics import mean

from bench.scratch import scratch_ken
from tests.support.ken import SHARED

LABELS = Path(__file__).with_name("data")


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def recall_at_ten(items: list[dict], questions: list[tuple[str, list[str]]]) -> list[float]:
    with scratch_ken() as ken:
        report = ken.json("memory", "import", "-", input="\n".join(map(json.dumps, items)))
        asked = "".join(f"{' '.join(question.split())}\n" for question, _ in questions)
        done = ken("memory", "search", "-", "--limit", "10", "--json", input=asked)
    assert not done.stderr, done.stderr
    found = [{item["id"] for item in json.loads(line)} for line in done.stdout.split("\n")[:-1]]
    return [
        mean(report["ids"].get(id_, id_) in ids for id_ in evidence)
        for ids, (_, evidence) in zip(found, questions, strict=True)
    ]


def conversations(folder: Path) -> None:
    for name, keep_links in (("with links", True), ("without links", False)):
        scores = []
        for path in sorted(folder.glob("*.items.jsonl")):
            items = [item if keep_links else item | {"links": []} for item in read_lines(path)]
            questions = read_lines(path.with_name(path.name.replace(".items", ".questions")))
            scores.append(recall_at_ten(items, [(q["question"], q["evidence"]) for q in questions]))
        each = ", ".join(f"{mean(one):.3f}" for one in scores)
        overall = mean(score for one in scores for score in one)
        print(f"LoCoMo {name}: recall@10 {overall:.3f} (by conversation: {each})", flush=True)


def coding_requests() -> None:
    rules = read_lines(SHARED / "data/rules/rules.jsonl")
    items = [{"id": str(line), "text": rule["text"]} for line, rule in enumerate(rules, 1)]
    labelled = read_lines(LABELS / "coding_requests.jsonl")
    scores = recall_at_ten(items, [(r["request"], list(map(str, r["rules"]))) for r in labelled])
    print(
        f"{len(scores)} model-labelled requests over {len(rules)} rules: recall@10 "
        f"{mean(scores):.3f}; at least one rule found for {mean(map(bool, scores)):.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=Path, default=SHARED / "data/locomo", metavar="DIR")
    conversations(parser.parse_args().conversations)
    coding_requests()


if __name__ == "__main__":
    main()
