"""Shows the user what was learned, and asks about what only they can put into effect."""

from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.config.trust import under_session
from kenning.features.memory.joining import knowledge_of, view_of
from kenning.features.memory.storage.neighbours import history_of
from kenning.features.memory.storage.view import PROPOSING, STATED, View, as_json
from kenning.protocol.events import Choice, Learned, QuestionAsked
from kenning.protocol.knowledge import Added, Item

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_QUESTIONS = 3  # before one turn


def proposal_of(view: View, item: Item) -> str:
    """What confirming the item would do, beyond making it stated."""
    wishes = [f"refuse {', '.join(item.proposed_guards)}"] if item.proposed_guards else []
    old = view.find(item.would_replace) if item.would_replace else None
    if old and old.active:
        lifted = f", which lifts {', '.join(old.guards)}" if old.guards else ""
        wishes.append(f'replace "{old.text}"{f" in {old.file}" if old.file else ""}{lifted}')
    return ", and ".join(wishes)


def announce(session: "Session", added: Added) -> None:
    """If nobody is watching, it is kept for the next turn in this project."""
    view = view_of(session)
    if not session.is_watched:
        view.place.db.execute(
            "INSERT OR IGNORE INTO unannounced_items VALUES (?)", (added.item.key,)
        )
    else:
        session.emit(_learned(view, added.item, added.replaced))


def announce_missed(session: "Session") -> None:
    view = view_of(session)
    keys = [key for (key,) in view.place.db.execute("SELECT item FROM unannounced_items")]
    if keys and (items := view.by_keys(keys)):
        view.place.db.execute(
            "DELETE FROM unannounced_items WHERE item IN (SELECT value FROM json_each(?))",
            (as_json(item.key for item in items),),
        )
        for item in items:
            if item.active:
                session.emit(_learned(view, item, next(iter(history_of(view, item)), None)))


def _learned(view: View, item: Item, replaced: Item | None) -> Learned:
    old, guards = replaced.text if replaced else "", ", ".join(item.guards)
    return Learned(
        item.id, item.text, item.scope, item.stated, old, guards, proposal_of(view, item)
    )


async def ask_about_waiting(session: "Session") -> None:
    """An observation's proposals are not worth a question, and wait in the review queue."""
    if session.questions.can_ask:
        where = f"active AND {PROPOSING} AND {STATED}"
        for item in view_of(session).select(
            where, f"LIMIT {MAX_QUESTIONS}", index="items_proposing"
        ):
            await ask_about(session, item)


async def ask_about(session: "Session", item: Item) -> Item:
    """Returns the item as it then is."""
    view = view_of(session)
    proposal = proposal_of(view, item)
    if not (proposal and item.stated and session.questions.can_ask) or under_session():
        return item
    answer = await session.ask(
        QuestionAsked(
            new_question_id(),
            "guard" if item.proposed_guards else "confirm",
            f"From now on, {proposal}?",
            [Choice("yes", "Yes"), Choice("no", "No, only keep the note")],
            item.text,
        )
    )
    now = view.find(item.id)
    if now is None or proposal_of(view, now) != proposal:  # it was settled or changed meanwhile
        return now or item
    knowledge = knowledge_of(session.project)
    return (knowledge.confirm if answer.choice == "yes" else knowledge.decline)(now.id)
