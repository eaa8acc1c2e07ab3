"""Which model a session talks to."""

from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.app.startup import Announcer
from kenning.models.endpoints import Endpoint, Resolver, real_name
from kenning.models.model import Model
from kenning.models.providers import TIERS
from kenning.protocol.errors import UsageError
from kenning.protocol.events import Choice, QuestionAsked

if TYPE_CHECKING:
    from kenning.app.session import Session


class ModelChoice:
    """The user's pick for the session, else the agent's, else the parent's, else the settings'."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        setup = session.conversation.setup
        self.chosen = self.first_choice = session.options.model or (
            setup.chosen_model if setup else None
        )
        # By model: a window smaller than the one it claims, learned from a refused request.
        self.ceilings: dict[str, int] = {}
        self._models: list[Model] = []
        self._current: Model | None = None

    @property
    def resolver(self) -> Resolver:
        return Resolver(self._session.project.settings, self._session.top.models.first_choice)

    @property
    def current(self) -> Model:
        """Resolved on first use, so that a session opens, and `/model` works, without a key."""
        if self._current is None or not (self._session.is_busy and self._session.turn.number):
            self._current = self._model_at(self._endpoint())
        return self._current

    @property
    def next_name(self) -> str:
        """The model of the next turn, which a command may just have chosen."""
        return self._endpoint().name

    def at_tier(self, tier: str) -> Model:
        """A sibling of the current model, at the same URL and with the same key."""
        return self._model_at(self.resolver.resolve(tier, self.current.endpoint))

    def choose(self, name: str) -> None:
        if name in TIERS:
            sibling = self.at_tier(name).endpoint
            if sibling == self.current.endpoint:
                return
            name = sibling.name
        self.resolver.resolve(name)
        self.chosen = name

    async def prepare(self) -> None:
        self._current = self._model_at(endpoint := self._endpoint())
        if not (
            self.chosen or self._session.agent.fields.model_key or self.resolver.is_configured()
        ):
            why = f"{endpoint.key.name} is set" if endpoint.key else "no model or key is set"
            self._session.shared(Announcer).once(f"Using {real_name(endpoint)}, because {why}.")
        await self._current.prepare(self._session.emit)

    async def close(self) -> None:
        for model in self._models:
            await model.close()

    def _endpoint(self) -> Endpoint:
        session = self._session
        if self.chosen:
            return self.resolver.resolve(self.chosen)
        inherited = session.parent.model.endpoint if session.parent else None
        if key := session.agent.fields.model_key:
            try:
                return self.resolver.resolve(key, inherited)
            except UsageError as error:
                raise UsageError(f"{session.agent.path}: modelKey {key!r}: {error}") from error
        return inherited or self.resolver.resolve()

    def _model_at(self, endpoint: Endpoint) -> Model:
        for model in self._models:
            if model.endpoint == endpoint:
                return model
        self._models.append(Model(endpoint, self._session.project.settings, self._agree))
        return self._models[-1]

    async def _agree(self, question: str) -> bool:
        if not self._session.top.options.confirm_downloads:
            return True
        choices = [Choice("yes", "Download"), Choice("no", "Not now")]
        asked = QuestionAsked(new_question_id(), "confirm", question, choices)
        return (await self._session.ask(asked)).choice == "yes"
