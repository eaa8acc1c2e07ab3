import asyncio
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

import kenning
from kenning import Options, Session, ToolError, UsageError, effects, events, tool
from tests.support.scripted import Reply, say

pytestmark = pytest.mark.anyio


@dataclass
class Line:
    item: str
    count: int = 1


@tool
def order(lines: list[Line], speed: Literal["slow", "fast"] = "slow") -> dict[str, object]:
    """Place an order."""
    return {"total": sum(line.count for line in lines), "speed": speed}


@tool(effects=lambda path, text: [effects.Write(path)])
async def save(path: Path, text: str) -> None:
    """Save text."""
    path.write_text(text)


@tool(effects=[])
def divide(a: float, b: float) -> float:
    """Divide."""
    if a < 0:
        raise ToolError("Give a positive number.")
    return a / b


async def results(ken, calls, answer=None, **options):
    ken.model.script(*(Reply(calls=[one]) for one in calls), say("Done."))
    seen = []
    async with Session.open(ken.workspace, Options(can_ask=bool(answer), **options)) as session:
        session.added_tools += [order, save, divide]
        async for event in session.send("go"):
            seen.append(event)
            if isinstance(event, events.ApprovalRequested):
                session.answer(event.id, answer)
    return ken.model.requests[-1].results, seen


def test_every_public_name_exists():
    assert all(getattr(kenning, name) for name in kenning.__all__)


def test_the_model_sees_the_docstring_and_the_types():
    assert (order.spec.name, order.spec.description) == ("order", "Place an order.")
    schema = order.spec.parameters
    assert schema["required"] == ["lines"]
    assert schema["properties"]["speed"] == {"type": "string", "enum": ["fast", "slow"]}
    assert schema["properties"]["lines"]["items"]["required"] == ["item"]
    assert save.spec.parameters["properties"]["path"] == {"type": "string"}


ORDER = ("order", {"lines": [{"item": "tea", "count": 2}, {"item": "cup"}]})
PLACED = '{"total":3,"speed":"slow"}'


@pytest.mark.parametrize(
    ("answer", "options", "runs", "asks"),
    [
        ("yes", {}, True, True),
        ("no", {}, False, True),
        (None, {"mode": "auto"}, False, False),
        (None, {"allow": ["tool(order)"]}, True, False),
        ("yes", {"mode": "plan", "agent": "reviewer"}, False, False),
    ],
)
async def test_a_function_passes_the_gate(ken, answer, options, runs, asks):
    (result,), seen = await results(ken, [ORDER], answer, **options)
    assert (result == PLACED) == runs, result
    assert any(isinstance(event, events.ApprovalRequested) for event in seen) == asks


async def test_declared_effects_are_judged_by_where_they_lead(ken):
    (ken.workspace / "out").symlink_to(ken.home)
    calls = [("save", {"path": path, "text": "x"}) for path in ("a.txt", "out/b.txt")]
    await results(ken, calls, mode="auto")
    assert ken.read("a.txt") == b"x" and not (ken.home / "b.txt").exists()


async def test_a_deny_rule_stops_even_a_harmless_function(ken):
    ken.write({".agents/config.json": {"permissions": {"deny": ["tool(div*)"]}}})
    (result,), _ = await results(ken, [("divide", {"a": 1, "b": 2})], mode="unrestricted")
    assert "tool(div*)" in result


async def test_failures_go_back_to_the_model(ken):
    given = [{"a": 1, "b": 4}, {"a": -1, "b": 1}, {"a": 1, "b": 0}, {"a": "x", "b": 1}]
    told, seen = await results(ken, [("divide", arguments) for arguments in given])
    assert told[0] == "0.25" and "Give a positive number." in told[1]
    assert "ZeroDivisionError" in told[2] and "Bad arguments" in told[3]
    assert seen[-1].outcome == "done"


async def test_a_blocking_function_can_be_interrupted(ken, model):
    loop, release = asyncio.get_running_loop(), threading.Event()
    async with Session.open(ken.workspace) as session:

        def wait() -> None:
            """Wait."""
            loop.call_soon_threadsafe(session.interrupt)
            release.wait(60)

        session.added_tools.append(tool(wait, effects=[]))
        model.script(Reply(calls=[("wait", {})]))
        seen = [event async for event in session.send("go")]
        release.set()
    assert seen[-1].outcome == "interrupted"


def test_a_function_that_cannot_be_a_tool_is_refused_with_the_fix():
    def undocumented(a: int): ...
    def untyped(a):
        """Doc."""

    def starred(*a: int):
        """Doc."""

    def odd(a: threading.Thread):
        """Doc."""

    faults = {undocumented: "docstring", untyped: "type hint", starred: "named", odd: "JSON"}
    for function, fix in {**faults, (lambda: 1): "name="}.items():
        with pytest.raises(UsageError, match=fix):
            tool(function)
