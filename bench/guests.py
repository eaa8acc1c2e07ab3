"""Kenning beside the real Claude Code and Codex: its hooks in them, their files in it, and `ken hook`'s speed."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from bench.isolation import is_isolated, only_loopback
from bench.speed import contenders
from bench.speed.contenders import Contender
from bench.speed.seeding import add_knowledge
from tests.guests import project
from tests.support.ken import KEN, REPOSITORY, write
from tests.support.scripted import Reply, ScriptedModel, say

RULE, GUARD, CHECK = "Prices are kept in cents", "We use pnpm here", "No print, use the logger"


def ken(where: Contender, *arguments: object, given: str = "") -> str:
    line = [KEN, *map(str, arguments)]
    done = subprocess.run(
        line, cwd=where.workspace, env=where.env, input=given, text=True, capture_output=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def converse(who: Contender, model: ScriptedModel, prompt: str, *steps: Reply) -> list[str]:
    """The JSON of each request."""
    model.requests.clear()
    model.script(*steps)
    subprocess.run(
        [*who.argv, prompt, *who.flags],
        cwd=who.workspace,
        env=who.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    return [json.dumps(request.body) for request in model.requests]


def hold_to_rules(name: str, guest: Contender, model: ScriptedModel) -> bool:
    ken(guest, "memory", "add", RULE)
    ken(guest, "memory", "add", GUARD, "--forbid", "command(npm *)")
    ken(guest, "memory", "add", CHECK, "--forbid", r"code(*.py, \bprint\()")
    ken(guest, "connect", name, "--yes")
    path = guest.workspace / "b.py"
    patch = "apply_patch <<'P'\n*** Begin Patch\n*** Add File: b.py\n+print(2)\n*** End Patch\nP"
    writing = Reply(calls=[("Write", {"file_path": str(path), "content": "print(2)\n"})])
    sent = converse(
        guest,
        model,
        "Add a price",
        guest.shell("touch ran; npm --version"),
        writing if name == "claude" else guest.shell(patch),
        guest.shell("echo 'print(1)' | tee a.py"),
        say("Done."),
        guest.shell("echo 'log(1)' | tee a.py"),
    )
    sent += [""] * 7
    results = {
        "gets a recalled rule": RULE in sent[0],
        "is refused a guarded command": f'said: \\"{GUARD}' in sent[1]
        and not (guest.workspace / "ran").exists(),
        "is refused an edit that breaks a check": "Refused, since" in sent[2] and not path.exists(),
        "is sent back by a check": "cannot end" in sent[4] and "cannot end" not in sent[3],
        "may stop once that is mended": bool(sent[5]) and not sent[6],
    }
    for what, holds in results.items():
        print(f"{name} {what}: {'yes' if holds else 'NO'}")
    return all(results.values())


def read_its_files(claude: Contender, ours: Contender, model: ScriptedModel) -> bool:
    seen = []
    for who in (claude, ours):
        write(Path(who.env["HOME"]), project.HOME)
        write(who.workspace, project.PROJECT)
        cases = [*project.REFUSED, *project.ALLOWED]
        calls = [
            _claudes_call(who, *case) if who is claude else project.kennings_call(*case)
            for case in cases
        ]
        sent = converse(who, model, project.GREETING, *(Reply(calls=[one]) for one in calls))
        blocks = (
            b
            for m in model.requests[-1].items
            if isinstance(m["content"], list)
            for b in m["content"]
        )
        failed = [bool(block.get("is_error")) for block in blocks if block["type"] == "tool_result"]
        seen.append(
            {
                "instructions at the start": sorted(set(re.findall(r"MARK_\w+", sent[0]))),
                "instructions at the end": sorted(set(re.findall(r"MARK_\w+", sent[-1]))),
                "a command's arguments": json.dumps(project.GREETED)[1:-1] in sent[0],
                "refusals": [
                    case for case, is_error in zip(cases, failed, strict=True) if is_error
                ],
            }
        )
    for what, theirs in seen[0].items():
        size = f" ({len(theirs)})" if isinstance(theirs, list) else ""
        print(
            f"same {what}{size}:",
            "yes" if theirs == seen[1][what] else f"NO\n{theirs}\n{seen[1][what]}",
        )
    return seen[0] == seen[1]


def _claudes_call(who: Contender, kind: str, subject: str) -> tuple[str, dict[str, str]]:
    path = str(who.workspace / subject)
    return {
        "run": ("Bash", {"command": subject}),
        "read": ("Read", {"file_path": path}),
        "write": ("Write", {"file_path": path, "content": "new\n"}),
    }[kind]


def time_the_hook(where: Contender, rounds: int) -> None:
    """Plays whole turns, with 300 real rules, of which 10 are guards and 20 are checks."""
    patterns = (REPOSITORY / "bench/data/patterns.txt").read_text().splitlines()
    guards = [*(f"command(tool{n} *)" for n in range(10)), *(f"code(*.py, {p})" for p in patterns)]
    add_knowledge(where, 300, guards)
    code, file = (REPOSITORY / "bench/isolation.py").read_text(), where.workspace / "a.py"

    def call(event: str, tool: str, **given: str) -> dict[str, object]:
        return {"hook_event_name": f"{event}ToolUse", "tool_name": tool, "tool_input": given}

    breaking = f"{code}        import os\n"
    events = {
        "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Add a test for the parser"},
        "before a read": call("Pre", "Read", file_path="f1.txt"),
        "before a refused edit": call("Pre", "Write", file_path=file.name, content=breaking),
        "before an edit": call("Pre", "Write", file_path=file.name, content=code),
        "after an edit": call("Post", "Write", file_path=file.name, content=code),
        "before a refused command": call("Pre", "Bash", command="tool3 install"),
        "before a command": call("Pre", "Bash", command="python -m pytest -q 2>&1 | tail"),
        "a stop": {"hook_event_name": "Stop"},
    }
    times: dict[str, list[float]] = defaultdict(list)
    for number in range(rounds):
        for name, event in events.items():
            given = json.dumps(event | {"session_id": str(number), "cwd": str(where.workspace)})
            began = time.perf_counter()
            answer = ken(where, "hook", given=given)
            times[name].append(time.perf_counter() - began)
            if "systemMessage" in answer or ('"deny"' in answer) != ("refused" in name):
                raise SystemExit(f"{name}: {answer}")
            if name == "before an edit":
                file.write_text(code)
        file.unlink()
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", ""], check=True)
        times["Python alone"].append(time.perf_counter() - began)
    for name, spent in times.items():
        print(f"{name}: {1000 * statistics.median(spent):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["peers", "speed"])
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--folder", type=Path, default=REPOSITORY / ".venv/bench")
    given = parser.parse_args()
    peers = given.folder / "peers"
    if given.part == "speed":
        return time_the_hook(contenders.kenning(given.folder / "hook", {}), given.rounds)
    if not is_isolated():
        print(contenders.install_peers(peers, contenders.GUESTS))
    only_loopback()
    model = ScriptedModel()
    model.strict, model.otherwise = False, say("Done.")
    codex = contenders.codex(given.folder / "codex", peers, model)
    codex.flags = [
        "--dangerously-bypass-hook-trust"
    ]  # in place of approving them at its first start
    ours = contenders.kenning(
        given.folder / "ours", model.env("messages") | {"KEN_LEARNING": "off"}
    )
    ours.argv = [KEN]
    ours.flags = ["--mode", "unrestricted", "--trust"]
    results = [
        hold_to_rules("claude", contenders.claude(given.folder / "claude", peers, model), model),
        hold_to_rules("codex", codex, model),
        read_its_files(contenders.claude(given.folder / "claude", peers, model), ours, model),
    ]
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
