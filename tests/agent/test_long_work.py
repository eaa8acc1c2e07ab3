import itertools

import pytest

from kenning import Options, Session, events
from kenning.protocol.messages import Upload
from tests.support.scripted import Reply, call, say
from tests.support.turns import only, send

pytestmark = pytest.mark.anyio
RULE = "Never   touch `legacy/`, and name things in Māori."


def write(content):
    return call("write_files", files=[{"path": "answer", "content": content}])


def reading(ken, steps, lines=60):
    """A model that reads a new file at each step."""
    numbers = itertools.count()

    def step(_):
        if (number := next(numbers)) >= steps:
            return say("Finished.")
        ken.write({f"f{number}.txt": f"line of file{number} with some words\n" * lines})
        return Reply(
            f"Step {number}.", [("read_files", {"paths": [f"f{number}.txt"]})], reasoning="hm"
        )

    return step


@pytest.fixture
def small_window(ken, model, monkeypatch):
    monkeypatch.setenv("KEN_CONTEXT_WINDOW", "8000")
    model.window = 8000


async def test_500_steps_in_8000_tokens(ken, model, small_window):
    model.script(say("Noted."))
    model.otherwise = reading(ken, 500)
    async with Session.open(ken.workspace) as session:
        await send(session, RULE)
        seen = await send(session, "read everything")
        assert session.project.store.search("file3")
    assert (seen[-1].answer, seen[-1].steps) == ("Finished.", 501)
    assert {event.method for event in only(events.Compacted, seen)} == {"pruned", "summarised"}
    assert len(only(events.Compacted, seen)) < 170, "output is dropped in batches"
    for number, request in enumerate(model.requests[2:]):
        assert RULE in request.text and "read everything" in request.text
        assert f"file{number} " in request.results[-1], "the model sees what it just asked for"
        assert request.size // 4 + request.body["max_tokens"] <= 8000


@pytest.mark.parametrize("dialect", ["messages", "responses", "chat"])
async def test_an_overflow_compacts_and_retries(ken, model, dialect, monkeypatch):
    for name, value in model.env(dialect).items():
        monkeypatch.setenv(name, value)
    model.window, model.otherwise = 9000, reading(ken, 40)
    async with Session.open(ken.workspace) as session:
        seen = await send(session, RULE)
    assert seen[-1].answer == "Finished." and only(events.Compacted, seen)


async def test_compact_on_request_keeps_words_plan_skills_and_files(ken, model):
    ken.write({".agents/skills/style/SKILL.md": "SKILL BODY"})
    model.script(
        call("plan", steps=["[x] look", "[>] fix it"]),
        call("load", name="style"),
        write("1"),
        say("CHATTER " * 200),
        say("OK."),
        say("OK."),
    )
    model.side = say("THE SUMMARY")
    async with Session.open(ken.workspace, Options(mode="unrestricted")) as session:
        await send(session, RULE, attachments=[Upload("stdin", b"PIPED TEXT")])
        await send(session, "/compact the parser")
        await send(session, "next")
    async with Session.open(ken.workspace, resume=session.id) as session:
        await send(session, "after resuming")
    assert any("the parser" in request.system for request in model.side_requests)
    sent = model.requests[-2].text
    assert all(
        part in sent
        for part in (
            RULE,
            "[>] fix it",
            "SKILL BODY",
            "Changed: answer",
            "THE SUMMARY",
            "<session>",
        )
    )
    assert "CHATTER" not in sent and "PIPED TEXT" not in sent
    assert "PIPED TEXT" in next(ken.data.glob("outputs/*/*.txt")).read_text()
    assert model.requests[-1].extends(model.requests[-2])


@pytest.mark.parametrize(
    ("summary", "method"), [(say("A summary."), "summarised"), (say("No.", status=400), "cut")]
)
async def test_a_history_of_twice_the_window(ken, model, monkeypatch, summary, method):
    model.otherwise = lambda request: say(
        f"Reply {len(request.items)}. " + "Many words here. " * 130
    )
    model.side = summary
    async with Session.open(ken.workspace) as session:
        for text in [
            RULE,
            "log: " + "a pasted line\n" * 1000,
            *(f"message {n}" for n in range(30)),
        ]:
            await send(session, text)
    monkeypatch.setenv("KEN_CONTEXT_WINDOW", "8000")
    model.window = 8000
    async with Session.open(ken.workspace, resume=session.id) as session:
        seen = await send(session, "the newest")
    assert seen[-1].outcome == "done" and [e.method for e in only(events.Compacted, seen)] == [
        method
    ]
    assert all(words in model.requests[-1].text for words in (RULE, "message 29", "the newest"))
    pieces = [request for request in model.side_requests if "<transcript>" in request.text]
    assert len(pieces) > 2 if method == "summarised" else len(pieces) == 1


async def test_a_paste_larger_than_the_window_becomes_a_reference(ken, model, small_window):
    model.script(say("OK."))
    async with Session.open(ken.workspace) as session:
        assert (await send(session, "Explain this:\n" + "a pasted line\n" * 9000 + "Be brief."))[
            -1
        ].outcome == "done"
    assert all(
        words in model.requests[0].text for words in ("Explain this:", "Be brief.", "/outputs/")
    )


@pytest.mark.parametrize("at_once", [1, 6])
async def test_files_that_exceed_the_window_stop_the_turn(ken, model, small_window, at_once):
    names = [f"f{number}" for number in range(6)]
    ken.write({name: f"text of {name}\n" * 400 for name in names})

    def step(request):
        missing = [name for name in names if f"text of {name}" not in request.text]
        return Reply(calls=[("read_files", {"paths": [name]}) for name in missing[:at_once]])

    model.otherwise = step
    async with Session.open(ken.workspace) as session:
        ended = (await send(session, "compare them all"))[-1]
    assert ended.exit_status == 3 and "do not fit" in ended.error and ended.steps < 40


async def test_a_prompt_that_fills_the_window_is_explained(ken, model, small_window):
    ken.write({"AGENTS.md": "A rule.\n" * 5000})
    async with Session.open(ken.workspace) as session:
        assert "Shorten the prompt files" in (await send(session, "hi"))[-1].error


async def test_repeating_draws_a_warning_then_a_stop(ken, model):
    cycle = itertools.cycle([call("list_files"), call("read_files", paths=["nothing"])])
    model.otherwise = lambda _: next(cycle)
    async with Session.open(ken.workspace) as session:
        ended = (await send(session, "go"))[-1]
    assert ended.exit_status == 3 and "repeated" in ended.error and ended.steps <= 10
    assert "You have repeated" in model.requests[-1].text


async def test_the_same_check_between_different_edits_is_not_repeating(ken, model):
    model.script(
        *(step for n in range(8) for step in (write(str(n)), call("list_files"))), say("Done.")
    )
    async with Session.open(ken.workspace, Options(mode="unrestricted")) as session:
        assert (await send(session, "go"))[-1].outcome == "done"
    assert "You have repeated" not in model.requests[-1].text


async def test_steering_arrives_at_the_next_step(ken, model):
    model.script(call("list_files"), say("First thought."), say("With both."))
    messages = ["use tabs", "and be brief"]
    async with Session.open(ken.workspace) as session:
        session.subscribe(
            lambda e: isinstance(e, events.Replied) and messages and session.steer(messages.pop(0))
        )
        assert (await send(session, "go"))[-1].answer == "With both."
        assert not session.steer("too late")
    assert model.requests[1].text.endswith("use tabs") and model.requests[2].text.endswith(
        "and be brief"
    )


async def test_plan_mode_ends_with_a_plan_to_accept(ken, model):
    ready = call("plan", steps=["write"], ready=True)
    model.script(
        write("early"), ready, say("Plan A."), ready, say("Plan B."), write("done"), say("Done.")
    )
    async with Session.open(ken.workspace, Options(mode="plan", can_ask=True)) as session:
        await send(session, "go", answers=[("no", "simpler"), "yes", "yes"])
        assert session.mode == "smart"
    assert "plan" in model.requests[1].results[0] and "simpler" in model.requests[3].text
    assert ken.read("answer") == b"done"


def test_a_failed_verification_goes_back_to_the_model(ken, model):
    ken.write_home(
        {".agents/config.json": {"verify": "grep -q right answer || { echo still wrong; exit 1; }"}}
    )
    model.script(say("Nothing to change."))
    assert "erif" not in ken("question").stderr

    model.script(write("wrong"), say("Done!"), write("right"), say("Now it is."))
    done = ken("go", "--mode", "auto")
    assert "still wrong" in model.requests[-1].text and "Verification passed" in done.stderr
    assert done.stdout == "Now it is.\n"

    model.requests.clear()
    model.script(call("command", command="echo no > answer"), *[say("Done!")] * 4)
    assert "verification failing" in ken("go", "--mode", "unrestricted", status=3).stderr
    assert model.requests[-1].text.count("still wrong\n") == 3


@pytest.mark.parametrize("lines", [1, 300])
async def test_one_overflow_of_a_short_conversation(ken, model, lines):
    ken.write({"a": "some words\n" * lines})
    refusal = say("prompt is too long: 210000 tokens > 200000 maximum", status=400)
    model.script(
        call("read_files", paths=["a"]), say("Read."), refusal, say("Fine."), say("Still fine.")
    )
    async with Session.open(ken.workspace) as session:
        await send(session, RULE)
        assert (await send(session, "go on"))[-1].answer == "Fine."
        assert (await send(session, "and on"))[-1].answer == "Still fine."
    assert RULE in model.requests[-1].text and model.requests[-1].extends(model.requests[-2])


async def test_nothing_is_cut_from_the_users_words_while_they_fit(ken, model, small_window):
    model.script(call("plan", steps=["THE STEP"]), say("Worth a summary. " * 100))
    model.otherwise = say("OK.")
    paragraph = "Some words. " * 80 + RULE + " More words." * 80
    async with Session.open(ken.workspace) as session:
        for text in ("start here", paragraph, "third", "/compact", "next"):
            await send(session, text)
    assert paragraph in model.requests[-1].text and "<summary>" in model.requests[-1].text
    assert "[ ] THE STEP" in model.requests[-1].text and "plan" not in model.requests[-1].tools


async def test_results_shrink_once_the_real_window_shows(ken, model):
    model.window, model.otherwise = 9000, reading(ken, 4, lines=2000)
    async with Session.open(ken.workspace) as session:
        assert (await send(session, "read them"))[-1].answer == "Finished."
    assert "line of file3" in model.requests[-1].results[-1]


async def test_steering_goes_to_the_model_that_the_turn_began_with(ken, model):
    model.script(call("list_files"), say("Done."))

    def steer(event):
        if isinstance(event, events.ToolStarted):
            session.set_model("compatible/another")
            session.steer("use tabs")

    async with Session.open(ken.workspace) as session:
        session.subscribe(steer)
        await send(session, "go")
    first, second = model.requests
    assert first.body["model"] == second.body["model"] and second.text.endswith("use tabs")
