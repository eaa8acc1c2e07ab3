"""The workbench at size: a 2,000-message conversation, and 100,000 knowledge items.

python -m bench.web
"""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from kenning.protocol.entries import Logged
from kenning.protocol.messages import FileDiff, Message, Text, ToolCall, ToolResult
from kenning.store.database import connect
from kenning.store.sessions import SessionStore
from tests.support.ken import Ken
from tests.support.scripted import ScriptedModel
from tests.web.browsing import button, chromium, new_context
from tests.web.served import Served

MESSAGES = 2000
ITEMS = 100_000
RUNS = 5
CODE = "".join(f"    total += price_of(line_{number}) * quantity\n" for number in range(8))

# In the page, so that the driver's round trips are not counted.
TIME_TO_SHOW = """async ([click, text]) => {
    const start = click ? performance.now() : 0;
    [...document.querySelectorAll("button")].find((one) => one.title === click)?.click();
    const shows = () => [...document.querySelectorAll(".markdown p")].some(
        (one) => one.textContent.includes(text) && one.checkVisibility({ visibilityProperty: true }));
    do await new Promise(requestAnimationFrame); while (!shows());
    return performance.now() - start;
}"""
FRAMES_OF_SCROLLING = """async (selector) => {
    const list = document.querySelector(selector), frames = [];
    const step = list.scrollTop ? -60 : 60;
    let last = await new Promise(requestAnimationFrame);
    while (frames.length < 300) {
        list.dispatchEvent(new WheelEvent("wheel"));
        list.scrollBy(0, step);
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        last = now;
    }
    return frames;
}"""


def turn(number):
    diff = "@@ -1,8 +1,8 @@\n" + "".join(f"+{line}\n" for line in CODE.splitlines())
    diffs = [FileDiff("billing.py", diff, 8)] if number % 3 == 0 else []
    answer = f"It is **done**.\n\n- one\n- two\n\n```python\n{CODE}```\n\nAnswer {number}."
    result = ToolResult(f"c{number}", "command", CODE * 10, subject="make test", diffs=diffs)
    return [
        Message("user", [Text(f"Question {number}: please look at the totals.", "typed")]),
        Message("assistant", [Text("Looking."), ToolCall(f"c{number}", "command", "{}")]),
        Message("tool", [result]),
        Message("assistant", [Text(answer)]),
    ]


def seed(ken):
    chance = random.Random(1)
    words = [f"word{number}" for number in range(5000)]
    items = (
        {
            "id": f"i{number}",
            "text": " ".join(chance.choices(words, k=10)),
            "tags": [f"tag{number % 40}"],
            "links": [{"to": f"i{chance.randrange(number)}"}] if number else [],
        }
        for number in range(ITEMS)
    )
    ken.write_home({"items.jsonl": "\n".join(map(json.dumps, items))})
    ken("memory", "import", ken.home / "items.jsonl")
    store = SessionStore(connect(ken.data / "kenning.db"))
    for name, count in (("long", MESSAGES), ("short", 4)):
        messages = [message for number in range(count // 4) for message in turn(number)]
        store.create(name, ken.workspace, "coder", name)
        store.extend(name, [Logged(seq, time.time(), m) for seq, m in enumerate(messages, 1)])


def report(what, values):
    print(f"{what}: median {statistics.median(values):.0f} ms, worst {max(values):.0f} ms")


def report_scrolling(what, page, selector):
    frames = sorted(page.evaluate(FRAMES_OF_SCROLLING, selector))
    print(f"{what}: frames take {frames[150]:.1f} ms, and {frames[285]:.1f} ms at the 95th centile")


def timed(what, act, shows):
    start = time.perf_counter()
    act()
    shows.first.wait_for()
    print(f"{what}: {(time.perf_counter() - start) * 1000:.0f} ms")


def measure(page, served):
    last = f"Answer {MESSAGES // 4 - 1}."
    page.goto(f"{served.url}#{served.workspace_id}/short")
    page.get_by_title("long").wait_for()
    opens, loads = [], []
    for _ in range(RUNS):
        page.evaluate(TIME_TO_SHOW, ["short", "Answer 0."])
        page.wait_for_timeout(4500)  # until the server has closed the long one again
        opens.append(page.evaluate(TIME_TO_SHOW, ["long", last]))
    for _ in range(RUNS):
        page.reload(wait_until="commit")
        loads.append(page.evaluate(TIME_TO_SHOW, [None, last]))
    report(f"Opening {MESSAGES:,} messages", opens)
    report("Reloading the page on them", loads)
    report_scrolling("Scrolling them at 60 pixels a frame", page, "[role=log]")

    rows = page.locator(".row.item")
    timed(f"Listing {ITEMS:,} items", button(page, "Knowledge").click, rows)
    report_scrolling("Scrolling them", page, ".side [data-virtuoso-scroller]")
    for label, word in (("First search", "word4242"), ("Next search", "word1717")):
        search = page.get_by_role("searchbox")
        timed(f"{label}, by words", lambda: search.fill(word), rows.filter(has_text=word))  # noqa: B023
    timed("An item with its graph", rows.first.click, page.locator(".drawing canvas"))
    tag = page.locator(".marks .link")
    timed("A tag's graph", tag.click, page.get_by_role("img", name="A graph of 150 items"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = Path(scratch).resolve()
        runner = Ken(folder / "home", folder / "project", ScriptedModel())
        runner.workspace.mkdir()
        runner.env["KEN_OFFLINE"] = "1"
        seed(runner)
        server = Served(runner)
        try:
            measure(new_context(browser).new_page(), server)
        finally:
            server.stop()
