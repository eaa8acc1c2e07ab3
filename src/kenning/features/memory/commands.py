"""`/memory` and `/remember`."""

import asyncio
from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.app.commands import conversations
from kenning.app.commands.base import SlashCommand, pick, slash
from kenning.config.trust import refuse_under_session
from kenning.features.memory import showing
from kenning.features.memory.announcing import announce, proposal_of
from kenning.features.memory.joining import knowledge_of, view_of
from kenning.features.memory.recalling import Recaller
from kenning.features.memory.storage import queue
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Choice, CommandOutput, QuestionAsked
from kenning.protocol.knowledge import SCOPES, Filter, Item, Origin, Scope
from kenning.protocol.words import counted, did_you_mean, shorten

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_SHOWN = 30


async def _status(session: "Session", _: str) -> None:
    knowledge, view = knowledge_of(session.project), view_of(session)
    recaller = session.shared(Recaller)
    problems = knowledge.file_problems()
    lines = [
        f"{counted(view.count(Filter(stated=True)), 'stated item')}, "
        f"{counted(view.count(Filter(stated=False)), 'observation')}, "
        f"{counted(len(view.guarding()), 'guard')}.",
        f"{view.count(Filter(waiting=True)):,} to review. "
        f"{counted(len(queue.waiting(view.place)), 'message')} waiting for extraction.",
        *problems,
    ]
    rows = []
    if last := recaller.last:
        lines.append(
            f"The last recall, within {recaller.budget:,} tokens, left out {last.left_out:,}. "
            "/memory search finds them."
        )
        rows = [[item.id, item.why, shorten(item.text, 120)] for item in last.items]
        rows += [
            [item.id, f"no room ({item.why})", shorten(item.text, 120)] for item in last.omitted
        ]
    session.emit(CommandOutput("\n".join(lines), ["ID", "Why", "Text"] if rows else [], rows))


async def _search(session: "Session", query: str) -> None:
    knowledge, view = knowledge_of(session.project), view_of(session)
    knowledge.file_problems()
    if query:
        found = await asyncio.to_thread(knowledge.search, query, view=view)
        _show(session, [hit.item for hit in found.hits], found.notice)
    else:
        _show(session, view.page(Filter(), MAX_SHOWN).items)


async def _add(session: "Session", text: str) -> None:
    refuse_under_session("change stated knowledge")
    prefix, _, rest = text.partition(":")
    scope: Scope | None = next((scope for scope in SCOPES if scope == prefix), None)
    if not (text := rest.strip() if scope else text):
        raise UsageError("Say what to remember, as in: /remember Use pnpm, never npm")
    if scope == "session":
        session.save(shorten(text, 70))
    item = Item(
        text=text,
        scope=scope or "project",
        tags=["preference"] if "preference" in view_of(session).tag_names() else [],
        agent=session.agent.name,
        session=session.id,
        origin=Origin("user", session.id if session.is_saved else ""),
    )
    announce(session, knowledge_of(session.project).add(item))


async def _forget(session: "Session", item_id: str) -> None:
    refuse_under_session("change stated knowledge")
    if not item_id:
        raise UsageError("Give the item's id. /memory search shows them.")
    item = knowledge_of(session.project).forget(item_id)
    session.emit(CommandOutput(f"Forgot: {item.text}"))


async def _review(session: "Session", _: str) -> None:
    knowledge = knowledge_of(session.project)
    items = knowledge.review_queue(MAX_SHOWN).items
    if not (items and session.questions.can_ask):
        _show(session, items, "" if items else "Nothing waits for review.")
        return
    refuse_under_session("change stated knowledge")
    for item in items:
        proposal = proposal_of(knowledge.view, item)
        choices = [
            Choice("yes", "Confirm"),
            Choice("drop", "Keep it without that" if item.stated else "Forget it"),
            Choice("skip", "Skip"),
            Choice("no", "Stop"),
        ]
        question = f"From now on, {proposal}?" if proposal else "Does this hold?"
        answer = await session.ask(
            QuestionAsked(
                new_question_id(), "confirm", question, choices, showing.row(knowledge, item)[2]
            )
        )
        if answer.choice == "no":
            break
        if answer.choice == "yes":
            knowledge.confirm(item.id)
        elif answer.choice == "drop":
            (knowledge.decline if item.stated else knowledge.forget)(item.id)
    session.emit(CommandOutput(f"{knowledge.review_queue(0).total:,} left to review."))


async def _list(session: "Session", _: str) -> None:
    await _conversation_command("session").run(session, "list")


async def _load(session: "Session", session_id: str) -> None:
    await _conversation_command("resume").run(session, session_id)


async def _delete(session: "Session", session_id: str) -> None:
    if not session_id:
        others = [i for i in session.project.sessions(limit=MAX_SHOWN) if i.id != session.id]
        if not (others and session.questions.can_ask):
            raise UsageError("Give the id of another conversation. /memory list shows them.")
        choices = [Choice(info.id, info.title) for info in others]
        if not (session_id := await pick(session, "Erase which conversation?", choices)):
            return
    info = session.project.find_session(session_id)
    if info.id == session.id:
        raise UsageError("That is this conversation. Start or load another, and then delete it.")
    if session.questions.can_ask:
        choices = [Choice("yes", "Erase it"), Choice("no", "Keep it")]
        question = QuestionAsked(new_question_id(), "confirm", f"Erase {info.title!r}?", choices)
        if (await session.ask(question)).choice != "yes":
            return
    session.project.delete_session(info.id)
    session.emit(CommandOutput(f"Erased {info.id}."))


def _conversation_command(name: str) -> SlashCommand:
    return next(command for command in conversations.COMMANDS if command.name == name)


def _show(session: "Session", items: list[Item], text: str = "") -> None:
    rows = [showing.row(knowledge_of(session.project), item) for item in items]
    session.emit(
        CommandOutput(text, showing.COLUMNS, rows)
        if rows
        else CommandOutput(text or "Nothing found.")
    )


_ACTIONS = {
    "status": _status,
    "search": _search,
    "add": _add,
    "forget": _forget,
    "review": _review,
    "list": _list,
    "load": _load,
    "delete": _delete,
}


@slash(
    "memory",
    "Knowledge: status, search, add, forget, review. Saved conversations: list, load, delete",
    "[ACTION]",
    tuple(_ACTIONS),
)
async def _memory(session: "Session", arguments: str) -> None:
    action, *rest = arguments.split(maxsplit=1) or ["status"]
    if action not in _ACTIONS:
        raise UsageError(
            f"/memory takes one of: {', '.join(_ACTIONS)}.{did_you_mean(action, _ACTIONS)}"
        )
    await _ACTIONS[action](session, "".join(rest))


COMMANDS: list[SlashCommand] = [
    _memory,
    slash("remember", "Keep something for later conversations", "[SCOPE:] TEXT")(_add),
]
