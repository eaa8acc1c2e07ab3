"""Ends reasoning that goes on and on, as a small model's can."""

from collections.abc import Callable

from msgspec.structs import replace

from kenning.models.dialects.base import Delta
from kenning.models.request import Request
from kenning.protocol.errors import ModelError
from kenning.protocol.events import ReasoningDelta
from kenning.protocol.messages import Message, note

BUDGETS = {"low": 1024, None: 4096, "medium": 4096, "high": 8192}  # tokens, on this machine
_CHARACTERS_A_TOKEN = 3
_KEPT_CHARACTERS = 1500


class RunawayError(ModelError):
    def __init__(self, budget: int, thought: str) -> None:
        super().__init__(
            f"It reasoned for about {budget:,} tokens without answering. "
            "Give it a smaller task, raise --effort, or try another model."
        )
        self.thought = thought

    def urged(self, request: Request) -> Request:
        """The same request, with thinking off and the end of what was thought."""
        words = f"You have thought enough. Act or answer now. Your notes ended:\n{self.thought}"
        messages = [*request.messages, Message("user", [note("reminder", words)])]
        return replace(request, messages=messages, may_think=False)


def bounded(
    request: Request, show: Callable[[Delta], None], *, on_this_machine: bool
) -> Callable[[Delta], None]:
    budget = request.max_tokens * 3 // 4
    if on_this_machine:
        budget = min(budget, BUDGETS.get(request.effort, budget))
    pieces: list[str] = []
    left = budget * _CHARACTERS_A_TOKEN

    def receive(delta: Delta) -> None:
        nonlocal left
        if isinstance(delta, ReasoningDelta):
            pieces.append(delta.text)
            if (left := left - len(delta.text)) < 0:
                raise RunawayError(budget, "".join(pieces)[-min(_KEPT_CHARACTERS, budget) :])
        show(delta)

    return receive
