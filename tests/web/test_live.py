"""Turns on the server: the feed, the locks, and many at once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from kenning.app.host import chat as chats
from kenning.app.host import feed as feeds
from kenning.app.host.workbench import Workbench
from kenning.app.project import Project
from tests.models.helpers import Answer, Stub
from tests.support.ken import wait_for
from tests.support.scripted import call, say
from tests.web.served import Served


def until_turn_ends(updates):
    for number, update in updates:
        yield number, update
        if update.get("event", {}).get("type") == "turn_ended":
            return


def test_a_turn_outlives_its_page_and_the_feed_resumes_from_the_last_id(ken, served):
    ken.model.script(say("One two three four five six.", pause_after=2), say("Steered."))
    with served.feed() as updates:
        next(updates)
        session = served.start_turn("count")
        left_at, first = next(
            u for u in updates if u[1].get("event", {}).get("type") == "text_delta"
        )
    assert served.events(session)[-1]["type"] == "text_delta"  # a reload shows the half reply

    served.start_turn("and be brief", session)
    ken.model.resume.set()
    served.wait_until_idle()
    with served.feed(after=left_at) as updates:
        missed = list(until_turn_ends(islice(updates, 1, None)))
    assert [number for number, _ in missed] == list(range(left_at + 1, missed[-1][0] + 1))
    events = [update["event"] for _, update in [(0, first), *missed] if "event" in update]
    streamed = "".join(event["text"] for event in events if event["type"] == "text_delta")
    assert streamed == "One two three four five six.Steered."
    assert "and be brief" in ken.model.requests[1].text
    assert not served.events(session, "text_delta") and len(served.events(session, "replied")) == 2

    with served.feed(after=1) as updates:  # an id of some earlier server
        assert next(islice(updates, 1, None))[1] == {"type": "changed", "topic": "everything"}


def test_fifty_turns_at_once(ken, served):
    ken.write({"a.txt": "text"})
    all_there = threading.Barrier(50, timeout=200)

    def step(request):
        if not request.results:
            all_there.wait()
            return call("read_files", paths=["a.txt"])
        return say("Done with " + request.text.partition("task-")[2][:2])

    ken.model.otherwise = step
    with ThreadPoolExecutor(10) as pool:
        sessions = list(pool.map(served.start_turn, (f"task-{n:02}" for n in range(50))))
    served.wait_until_idle()
    endings = [served.events(session, "turn_ended")[0] for session in sessions]
    assert [(e["outcome"], e["answer"]) for e in endings] == [
        ("done", f"Done with {n:02}") for n in range(50)
    ]
    assert len(served.get("/api/sessions")) == 50


def test_a_session_that_a_terminal_holds_can_be_read_and_forked(ken, served):
    ken.model.script(say("A long reply.", pause_after=1), say("In the fork."), say("Free again."))
    terminal = ken.start("run", "held here")
    wait_for(lambda: ken.model.requests)
    session = f"/api/sessions/{served.get('/api/sessions')[0]['id']}"
    assert served.get(session)["held_elsewhere"]
    assert served.events(session, "turn_started")[0]["text"] == "held here"
    served("POST", f"{session}/messages", {"text": "me too"}, 409)
    served("DELETE", session, status=409)
    fork = f"/api/sessions/{served('POST', f'{session}/fork', {})['id']}"
    assert served.events(served.turn("go on", fork))[-1]["answer"] == "In the fork."
    ken.model.resume.set()
    terminal.communicate()

    assert len(served.events(session, "replied")) == 1
    resume = ("--resume", session.rpartition("/")[2], "again")
    wait_for(lambda: ken(*resume, status=None).returncode == 0)  # looking does not keep the lock
    assert len(served.events(session, "replied")) == 2

    served("PUT", f"{fork}/title", {"title": " A\nname "})
    assert [s["title"] for s in served.get("/api/sessions", search="a name")] == ["A name"]
    served("DELETE", fork)
    served("GET", fork, status=404)


def test_stopping_the_server_saves_the_running_turn(ken, served):
    ken.model.script(call("command", command="touch made"))
    session = served.start_turn("make it")
    question = wait_for(lambda: served.events(session, "approval_requested"))[0]
    served("POST", f"{session}/answers/{question['id']}", {"choice": "maybe"}, 400)
    served("POST", f"{session}/answers/other", {"choice": "yes"}, 410)
    served("POST", f"{session}/turns/2/cut", status=400)
    with served.client(authorization=f"Bearer {served.token}") as page:  # noqa: SIM117
        with page.stream("GET", "/api/events"):
            served.stop()
    ken.model.script(say("Resumed."))
    ken("--continue", "go on")
    assert "interrupted" in ken.model.requests[-1].results[0]
    assert not (ken.workspace / "made").exists()


@pytest.mark.anyio
async def test_an_idle_session_is_closed_and_comes_back_as_it_was(ken, monkeypatch):
    monkeypatch.setattr(chats, "AFTER_WORKING_SECONDS", 0)
    monkeypatch.setattr(chats, "AFTER_LOOKING_SECONDS", 0)
    ken.model.script(say("Hello."))
    workbench = Workbench(Project(ken.workspace))
    chat = workbench.first.new_chat()
    (await chat.session()).set_mode("ask")
    (await chat.session()).set_agent("architect")
    (await chat.session()).choose(all_edits=True)
    await chat.send("hi", [])
    async for frame in workbench.feed.follow(None):
        if b"turn_started" in frame:
            await workbench.first.tidy()
        if not chat.is_busy:
            break
        assert chat.is_open
    await workbench.first.tidy()
    with chat.project.holding(chat.id):
        assert not chat.is_open
    session = await chat.session()
    assert (session.mode, session.choices.agent.name) == (
        "ask",
        "architect",
    ) and session.choices.all_edits
    await workbench.close()


@pytest.mark.anyio
async def test_a_reader_who_falls_too_far_behind_starts_over(monkeypatch):
    monkeypatch.setattr(feeds, "KEPT_BYTES", 200)
    feed = feeds.Feed()
    frames = feed.follow(None)
    await anext(frames)
    feed.changed(*["files"] * 10)
    assert b"everything" in await anext(frames)
    feed.changed("sessions")
    assert (await anext(frames)).count(b"data: ") == 1


def test_a_large_download_waits_for_the_users_yes(ken):
    described = {"x-repo-commit": "c" * 40, "x-linked-etag": "e" * 64, "x-linked-size": 10**9}
    hub = Stub(lambda _: Answer(status=302, headers=described | {"location": "http://localhost"}))
    env = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(ken.home / "hub"), "KEN_MODEL": "local"}
    served = Served(ken, env=env)
    try:
        session = served.start_turn("hi")
        [question] = wait_for(lambda: served.events(session, "question_asked"))
    finally:
        served.stop()
        hub.close()
    assert "(1.0 GB)" in question["text"] and {seen.method for seen in hub.seen} == {"HEAD"}
