"""What a key does to the session, even in the middle of a turn."""

from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.agent.session import Session
from kenning.agent.shell import shell_command
from kenning.protocol.effects import MODES, Mode, stricter
from kenning.protocol.errors import KenError
from kenning.protocol.events import Choice, Learned, Notice, QuestionAsked
from kenning.protocol.words import shorten

if TYPE_CHECKING:
    from kenning.frontends.terminal.driver import View


def steer(session: Session, text: str) -> bool:
    """False if the text must wait for the turn to end, as a command does."""
    is_message = not text.lstrip().startswith("/") and shell_command(text) is None
    return bool(is_message and session.turn.number and session.steer(text))


def next_mode(session: Session) -> Mode:
    loosest = stricter("auto", session.agent.mode_limit)
    following = MODES.index(session.mode) + 1
    return MODES[following] if following <= MODES.index(loosest) else MODES[0]


def explain_mode(session: Session) -> str:
    from kenning.agent.slash.choosing import MODE_HELP

    return f"{session.mode}: {MODE_HELP[session.mode]}"


async def forget(session: Session, view: "View", learned: list[Learned]) -> None:
    """Drops one of the items, and takes it off the list."""
    from kenning.agent.slash.registry import run_command

    wanted = learned[0].id
    if len(learned) > 1:
        choices = [Choice(item.id, shorten(item.text, 200)) for item in reversed(learned)]
        question = QuestionAsked(new_question_id(), "pick", "Forget which?", choices)
        if (wanted := (await view.ask(question)).choice) == "no":
            return
    learned[:] = [item for item in learned if item.id != wanted]
    try:
        await run_command(session, "memory", f"forget {wanted}")
    except KenError as error:
        view.show(Notice(str(error), "warning"))
