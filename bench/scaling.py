"""What ten times the input costs each parser: `python -m bench.scaling`."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kenning.agent.history import repair
from kenning.agent.mentions import find_mentions
from kenning.features.memory import markdown
from kenning.models.dialects.chat import DONE, ChatParser
from kenning.models.request import Request
from kenning.models.small.screen import Screen
from kenning.permissions.rules import parse_rule
from kenning.permissions.shell.analysis import analyse
from kenning.protocol.effects import Write
from kenning.protocol.errors import ToolError
from kenning.protocol.events import TextDelta
from kenning.protocol.messages import Message, Text, ToolCall
from kenning.tools.command import command
from kenning.workspace.diffs import file_diff
from kenning.workspace.replace import replace

HERE = Path(__file__).parent
Work = Callable[[], object]


def stream(size: int) -> Work:
    def fragment(text: str) -> dict:
        return {
            "choices": [
                {
                    "delta": {
                        "tool_calls": [{"index": 0, "function": {"name": "f", "arguments": text}}]
                    }
                }
            ]
        }

    events = [fragment('{"a": "'), *[fragment("{ some code }")] * size, fragment('"}'), DONE]

    def work() -> object:
        parser = ChatParser()
        for event in events:
            list(parser.feed(event))
        return parser.finish()

    return work


def edit(old: str, new: str, everywhere: bool = False) -> Callable[[int], Work]:
    def prepare(size: int) -> Work:
        text = "".join(f"\tvalue = call({n})\r\n\tsame\r\n" for n in range(size))

        def work() -> None:
            with suppress(ToolError):
                replace(text, old, new, everywhere=everywhere)

        return work

    return prepare


def long_edit(size: int) -> Work:
    old = "".join(f"line {n}\nsame\n" for n in range(size))
    return lambda: replace(old, old, old.replace("5\n", "6\n"))


def diff(size: int) -> Work:
    before = "".join(f"{n},foo\nsame\n" for n in range(size)).encode()
    return lambda: file_diff("f", before, before.replace(b"7,foo", b"7,bar"))


def shell(size: int) -> Work:
    line = " && ".join(f"grep -n 'a b' \"f{n}\" | head -3" for n in range(size // 5))
    return lambda: analyse(line, HERE, {})


def rule(size: int) -> Work:
    path, parsed = Path("/w", *["aaab"] * (size // 4)), parse_rule("edit(**/a*a*/**/a*/**/x)")
    return lambda: parsed.matches(Write(path), Path("/w"))


def mentions(size: int) -> Work:
    text = "see @scaling.py, mail a@b.c about `@x` and @nobody\n" * size
    return lambda: list(find_mentions(text, [HERE]))


def text_calls(size: int) -> Work:
    call = json.dumps({"name": "command", "arguments": {"command": "echo {a} <b>\n" * size}})
    text = "Some prose with {braces} and <tags>.\n" * size + f"<tool_call>{call}</tool_call>"

    def work() -> object:
        screen = Screen(
            Request(system="", messages=[], tools=[command.spec]), lambda _: None, constrained=False
        )
        for start in range(0, len(text), 12):
            screen.feed(TextDelta(text[start : start + 12]))
        return screen.finish(Message("assistant", [Text(text)], stop="end"))

    return work


def knowledge(size: int) -> Work:
    lines = [
        line for n in range(size) for line in (f"- Rule {n} <!-- id={n} -->", "  and more of it")
    ]
    return lambda: markdown.parse(lines)


def history(size: int) -> Work:
    messages = [Message("assistant", [ToolCall(str(n), "f", "{}")]) for n in range(size)]
    return lambda: repair(messages)


CASES = {
    "stream assembly": stream,
    "edit: a near match": edit("    value = call(77)\n    same", "    value = 1\n    same"),
    "edit: no match": edit("value = coll(x)", "y"),
    "edit: replace all": edit("same", "one\n\ttwo", everywhere=True),
    "edit: a long quote": long_edit,
    "diff": diff,
    "shell analysis": shell,
    "rules": rule,
    "@path": mentions,
    "calls as text": text_calls,
    "knowledge files": knowledge,
    "history repair": history,
}


def cpu_ms(work: Work) -> float:
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append((time.process_time() - began) * 1000)
    return min(times)


def main() -> None:
    print("| input | 400 units, ms | 4,000 units, ms | ratio |\n|---|---|---|---|")
    for name, prepare in CASES.items():
        small, large = cpu_ms(prepare(400)), cpu_ms(prepare(4000))
        print(f"| {name} | {small:.2f} | {large:.1f} | {large / small:.0f} |", flush=True)


if __name__ == "__main__":
    main()
