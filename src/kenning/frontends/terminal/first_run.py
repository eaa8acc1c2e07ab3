"""With no model set, offers those at hand and saves the pick."""

from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.app.session import Session
from kenning.app.startup import Announcer
from kenning.models.providers import PROVIDERS
from kenning.protocol.errors import KenError
from kenning.protocol.events import Choice, Notice, QuestionAsked

if TYPE_CHECKING:
    from kenning.frontends.terminal.driver import View

_NEW_KEY = Choice("a new key", "Paste an API key for a hosted model…")


async def choose_model(session: Session, view: "View") -> None:
    if _has_model(session):
        return
    if session.project.left_out:  # the workspace may name a model
        await session.shared(Announcer).before_turn()
        if _has_model(session):
            return
    from kenning.app.model_menu import model_choices
    from kenning.models.choices import save_choice

    choices = [*await model_choices(session.project.settings), _NEW_KEY]
    welcome = "Welcome to Kenning. Which model should it use? /model changes it later."
    while name := await _pick(view, welcome, choices):
        key = ""
        if name == _NEW_KEY.value:
            hosted = [
                Choice(p.name, p.name) for p in PROVIDERS.values() if p.models and p.key_names
            ]
            name = await _pick(view, "Whose key is it?", hosted)
            key = name and await view.ask_secret(f"Your {name} key, to keep in ~/.agents/.env")
            if not key:
                continue
        try:
            with session.project.editing_settings():
                view.show(Notice(save_choice(session.project.settings, name, key=key)))
            return
        except KenError as error:
            view.show(Notice(str(error), "warning"))


def _has_model(session: Session) -> bool:
    models = session.models
    return bool(models.chosen or session.agent.fields.model_key or models.resolver.is_configured())


async def _pick(view: "View", text: str, choices: list[Choice]) -> str:
    answer = await view.ask(QuestionAsked(new_question_id(), "pick", text, choices))
    return "" if answer.choice == "no" else answer.choice
