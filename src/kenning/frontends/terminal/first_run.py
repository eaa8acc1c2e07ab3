"""With no model set, offers those at hand and saves the pick."""

from kenning.app.session import Session
from kenning.frontends.terminal.view_contract import View
from kenning.protocol.errors import KenError
from kenning.protocol.events import Choice, Notice, QuestionAsked, new_question_id

_NEW_KEY = Choice("a new key", "Paste an API key for a hosted model…")


async def choose_model(session: Session, view: View) -> None:
    if session.choices.names_a_model:
        return
    if session.project.left_out:  # the workspace may name a model
        await session.settle_trust()
        if session.choices.names_a_model:
            return
    models = session.project.models
    choices = [*await models.menu(), _NEW_KEY]
    welcome = "Welcome to Kenning. Which model should it use? /model changes it later."
    while name := await _pick(view, welcome, choices):
        key = ""
        if name == _NEW_KEY.value:
            hosted = [Choice(provider, provider) for provider in models.hosted_providers()]
            name = await _pick(view, "Whose key is it?", hosted)
            key = name and await view.ask_secret(f"Your {name} key, to keep in ~/.agents/.env")
            if not key:
                continue
        try:
            view.show(Notice(models.use(name, key=key)))
            return
        except KenError as error:
            view.show(Notice(str(error), "warning"))


async def _pick(view: View, text: str, choices: list[Choice]) -> str:
    answer = await view.ask(QuestionAsked(new_question_id(), "pick", text, choices))
    return "" if answer.choice == "no" else answer.choice
