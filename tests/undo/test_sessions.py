"""Turn by turn, across sessions, and through the slash commands."""

import asyncio

import pytest

from kenning.agent.transcript import turns
from kenning.protocol.errors import KenError
from kenning.protocol.events import (
    ActionRequested,
    CommandOutput,
    FilesChanged,
    Notice,
    QuestionAsked,
    TurnStarted,
)
from tests.support.scripted import call, say
from tests.support.turns import only
from tests.undo.helpers import edit, paths, picture, put, sh

pytestmark = pytest.mark.anyio


async def three_turns(ken, agent):
    """The pictures before each turn and after the last, and the turns' numbers."""
    ken.write({"f": "1\n"})
    pictures, numbers = [picture(ken.workspace)], []
    for text, step in {
        "one": edit("f", "1", "2"),
        "two": sh("echo 3 > f"),
        "three": put("g", ""),
    }.items():
        await agent.turn(step, text=text)
        pictures.append(picture(ken.workspace))
        numbers.append(agent.session.turn.number)
    return pictures, numbers


async def test_undo_repeats_and_redo_reverses_it(ken, model, start):
    agent = start()
    pictures, _ = await three_turns(ken, agent)
    await agent.turn(sh("echo x > tmp"), sh("rm tmp"), text="leaves nothing behind")
    for step, expected in ((agent.undo, pictures[-2::-1]), (agent.redo, pictures[1:])):
        for one in expected:
            await step()
            assert picture(ken.workspace) == one
        with pytest.raises(KenError, match="Nothing to"):
            await step()
    await agent.turn()
    assert 'changes of "three" are back in: g' in model.requests[-1].text


async def test_edits_by_the_user_within_a_turn_stay(ken, start):
    def user_saves(_):
        ken.write({"f": "A\nmine\nc\n", "mine": "x"})
        return sh("sed -i s/c/C/ f")

    ken.write({"f": "a\nb\nc\n"})
    agent = start()
    await agent.turn(sh("sed -i s/a/A/ f"), user_saves)
    await agent.undo()
    assert (ken.read("f"), ken.read("mine")) == (b"a\nmine\nc\n", b"x")


async def test_what_the_user_saves_during_a_command_is_listed_apart_and_never_lost(
    ken, model, start
):
    agent = start()
    finish = await waiting_command(ken, model, agent, "echo x > theirs")
    ken.write({"mine": "saved meanwhile"})
    await finish()
    assert [(f.path, f.certain) for f in (await agent.undo()).files] == [
        ("mine", False),
        ("theirs", False),
    ]
    await agent.redo()
    await agent.undo(keep=["mine"])
    assert list(picture(ken.workspace)) == ["mine"] and ken.read("mine") == b"saved meanwhile"


async def waiting_command(ken, model, agent, command):
    """Starts a turn whose command runs once ~/go exists, and returns what lets it finish."""
    model.script(sh(f"touch ~/waiting; until [ -e ~/go ]; do sleep 0.02; done; {command}"))
    running = asyncio.create_task(agent.send("slow"))
    while not (ken.home / "waiting").exists():
        await asyncio.sleep(0.02)

    async def finish():
        model.script(say("Done."))
        ken.write_home({"go": ""})
        await running

    return finish


async def test_two_sessions_do_not_undo_each_others_edits(ken, model, start):
    first, second = start(), start()
    finish = await waiting_command(ken, model, first, "echo x > slow")
    await second.turn(put("d/by_tool", "x"), sh("echo x > named"), sh("echo x > $RANDOM.out"))
    await finish()
    (unnamed,) = [path.name for path in ken.workspace.glob("*.out")]

    plan = await first.undo()
    assert paths(plan.files) == ["slow"] and paths(plan.unsure) == [unnamed, "named"]
    plan = await second.undo()
    assert paths(plan.files) == ["d/by_tool", "named"] and paths(plan.unsure) == [unnamed]
    assert list(picture(ken.workspace)) == [unnamed]


async def test_an_undo_is_not_taken_for_a_running_commands_work(ken, model, start):
    first, second = start(), start()
    await second.turn(put("f", "x"))
    finish = await waiting_command(ken, model, first, "echo x > slow")
    await second.undo()
    await finish()
    assert paths((await first.undo()).files) == ["slow"]


async def test_edits_at_the_same_moment_are_told_apart(ken, model, start):
    def step(request):
        word = "left" if "left" in request.text else "right"
        return say("Done.") if request.results else edit("f", word, word.upper())

    ken.write({"f": "left\n\nright\n"})
    model.otherwise = step
    left, right = start(), start()
    await asyncio.gather(left.send("left"), right.send("right"))
    await left.undo()
    assert ken.read("f") == b"left\n\nRIGHT\n"


async def test_a_delegated_task_belongs_to_the_parents_turn(ken, start):
    agent = start()
    events = await agent.turn(
        call("delegate", task="do"), sh("echo x > f"), say("Did."), put("g", "x")
    )
    assert [event.paths for event in only(FilesChanged, events)] == [["f", "g"]]
    await agent.undo()
    assert not picture(ken.workspace)


async def test_rewind_takes_back_files_and_conversation(ken, model, start):
    agent = start(can_ask=True)
    pictures, numbers = await three_turns(ken, agent)
    events = await agent.send("/rewind", [str(numbers[1]), "yes"])
    picker, question = only(QuestionAsked, events)
    assert [c.label for c in picker.choices] == ["three (1 file)", "two (1 file)", "one (1 file)"]
    assert question.text == 'Rewind to before "two"?' and paths(question.diffs) == ["f", "g"]
    assert only(ActionRequested, events) == [
        ActionRequested("reload"),
        ActionRequested("prefill", "two"),
    ]
    assert picture(ken.workspace) == pictures[1]
    await agent.turn(text="again")
    assert "echo 3" not in model.requests[-1].text and "<undo>" not in model.requests[-1].text

    await agent.redo()
    assert picture(ken.workspace) == pictures[2]


async def test_a_message_typed_during_a_turn_rewinds_with_that_turn(ken, start):
    agent = start()
    agent.session.subscribe(lambda e: isinstance(e, TurnStarted) and agent.session.steer("and"))
    await agent.turn(put("a", "x"), put("b", "x"), text="begin")
    steered, _ = turns(agent.session._context.conversation.entries)[-1]
    assert steered != agent.session.turn.number
    assert (await agent.rewind(steered)).title == "begin"
    assert not picture(ken.workspace) and not turns(agent.session._context.conversation.entries)


async def test_a_conflict_stops_the_whole_rewind(ken, start):
    agent = start()
    _, numbers = await three_turns(ken, agent)
    ken.write({"f": "mine\n"})
    entries = list(agent.session._context.conversation.entries)
    ended = (await agent.send(f"/rewind {numbers[0]} --yes"))[-1]
    assert ended.exit_status == 1 and "conflict in f" in ended.error
    *standing, said = agent.session._context.conversation.entries
    assert standing == entries and said.entry.text.startswith("/rewind")
    assert (ken.workspace / "g").exists()


async def test_rewinding_only_the_conversation_tells_the_model_what_remains(ken, model, start):
    agent = start()
    pictures, numbers = await three_turns(ken, agent)
    events = await agent.send(f"/rewind {numbers[2]} --conversation")
    assert ActionRequested("prefill", "three") in events
    await agent.turn()
    assert picture(ken.workspace) == pictures[3] and "remain in: g." in model.requests[-1].text


async def test_a_fork_can_rewind_the_turns_that_it_inherited(ken, start):
    agent = start()
    pictures, numbers = await three_turns(ken, agent)
    fork = start(resume=agent.project.store.fork(agent.session.id).id)
    await fork.turn(put("h", "x"))
    await fork.rewind(numbers[1])
    assert picture(ken.workspace) == pictures[1]


async def test_diffs_hold_only_the_sessions_changes(ken, start):
    agent = start()
    _, numbers = await three_turns(ken, agent)
    ken.write({"mine": "x"})
    await agent.undo()
    (whole,) = only(CommandOutput, await agent.send("/diff"))
    assert paths(whole.diffs) == ["f"] and whole.diffs[0].diff.endswith("-1\n+3\n")
    (one,) = only(CommandOutput, await agent.send(f"/diff {numbers[1]}"))
    assert one.diffs[0].diff.endswith("-2\n+3\n")
    changed = await agent.project.undo.changed_turns(agent.session.id)
    assert [(c.turn, c.undone) for c in changed] == list(
        zip(numbers, [False, False, True], strict=True)
    )


async def test_slash_undo_can_keep_what_changed_during_commands(ken, start):
    agent = start(can_ask=True)
    await agent.turn(put("by_tool", "x"), sh("echo x > by_command"))
    await agent.send("/undo", ["no"])
    assert len(picture(ken.workspace)) == 2
    await agent.send("/undo", ["tools"])
    assert list(picture(ken.workspace)) == ["by_command"]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("/undo", "--yes"),
        ("/rewind", "/rewind TURN --yes"),
        ("/rewind 999 --yes", "no turn 999"),
        ("/undo 99999999999999999999999 --yes", "changed no files"),
        ("/undo last", "invalid int"),
        ("/undo --keep 'f", "no closing quotation"),
        ("/redo --yes", "Nothing to redo"),
        ("/diff x", "Write /diff"),
    ],
)
async def test_a_slash_command_that_cannot_go_on_says_how_to(ken, start, line, error):
    agent = start()
    await agent.turn(put("f", "x"))
    assert error in (await agent.send(line))[-1].error
    assert ken.read("f") == b"x"


@pytest.mark.parametrize(
    ("answer", "content"), [("yes", b"old\n"), ("no", b"new\n"), (None, b"new\n")]
)
async def test_a_command_that_breaks_a_guard_is_reported(ken, model, start, answer, content):
    ken.write({"migrations/1.sql": "old\n", "change.sh": "echo new | tee migrations/1.sql f\n"})
    agent = start(can_ask=bool(answer))
    ken("memory", "add", "Never touch old migrations", "--forbid", "edit(migrations/**)")
    events = await agent.turn(sh("sh change.sh"), answers=[answer] if answer else [])
    told = [q.detail for q in only(QuestionAsked, events)] or [n.text for n in only(Notice, events)]
    assert 'migrations/1.sql, but you said: "Never touch old migrations"' in told[-1]
    assert answer or "ken undo" in told[-1]
    assert "Never touch old migrations" in model.requests[-1].results[-1]
    assert (ken.read("migrations/1.sql"), ken.read("f")) == (content, b"new\n")
    await agent.undo()
    assert ken.read("migrations/1.sql") == b"old\n"
