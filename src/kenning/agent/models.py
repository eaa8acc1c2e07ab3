"""The models that one session has open."""

from kenning.agent.choices import Choices
from kenning.agent.project_state import ProjectState
from kenning.models.endpoints import Endpoint
from kenning.models.model import Model
from kenning.protocol.events import Agree


class OpenModels:
    def __init__(self, project: ProjectState, choices: Choices, agree: Agree) -> None:
        self._project, self._choices, self._agree = project, choices, agree
        self._open: list[Model] = []
        self.in_turn: Model | None = None  # it stays for the turn, whatever is picked meanwhile
        # By model: a window smaller than the one it claims, learned from a refused request.
        self.ceilings: dict[str, int] = {}

    @property
    def current(self) -> Model:
        """Resolved on use, so that a session opens, and `/model` works, without a key."""
        return self.in_turn or self.at(self._choices.endpoint())

    def at(self, endpoint: Endpoint) -> Model:
        for model in self._open:
            if model.endpoint == endpoint:
                return model
        self._open.append(Model(endpoint, self._project.settings, self._agree))
        return self._open[-1]

    async def close(self) -> None:
        for model in self._open:
            await model.close()
