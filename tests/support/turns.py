"""Drives a Session in this process, for tables of cases where starting `ken` each time is slow."""

from kenning import Options, Session, events
from tests.support.scripted import Reply, say


async def send(session, text, answers=(), attachments=()):
    """The events of a turn. Questions get `answers` in order: a choice, or (choice, reason)."""
    seen, answers = [], list(answers)
    async for event in session.send(text, attachments):
        seen.append(event)
        if isinstance(event, events.ApprovalRequested | events.QuestionAsked):
            answer = answers.pop(0)
            session.answer(event.id, *([answer] if isinstance(answer, str) else answer))
    assert not answers, "a question that was expected never came"
    return seen


def only(kind, seen):
    return [event for event in seen if isinstance(event, kind)]


async def results_of(ken, *calls, **options):
    """Has the model make each (name, arguments) in turn. A function among them is run instead."""
    steps, before = [], []
    for one in [*calls, None]:
        if callable(one):
            before.append(one)
            continue

        def step(_, one=one, before=tuple(before)):
            for action in before:
                action()
            return Reply(calls=[one]) if one else say("Done.")

        steps.append(step)
        before.clear()
    ken.model.script(*steps)
    async with Session.open(
        ken.workspace, Options(**{"mode": "unrestricted", **options})
    ) as session:
        seen = await send(session, "go")
    assert not seen[-1].error, seen[-1].error
    return [event.result for event in only(events.ToolFinished, seen)]
