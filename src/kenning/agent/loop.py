"""The loop: ask the model, run its calls, and repeat until it is done."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TypeVar

from kenning.agent.context import Context
from kenning.agent.feature import Feature
from kenning.agent.replies import next_reply
from kenning.protocol.errors import KenError, LimitError
from kenning.protocol.messages import Message, Text

T = TypeVar("T")


async def run_loop(
    context: Context, features: Sequence[Feature], deliver_steering: Callable[[], Awaitable[None]]
) -> None:
    while True:
        context.check_limits()
        await deliver_steering()
        reply = await _first(f.lead() for f in features) or await next_reply(context, features)
        context.count_step(reply)
        if reply.stop == "refusal":
            raise KenError(
                "The model declined to answer, so the conversation goes on without that part. "
                "Reword the request, or try another model."
            )
        if reply.calls:
            results = await context.run_calls(reply.calls)
            _tell(context, [feature.after_step(reply, results) for feature in features])
        elif reply.stop == "length":
            raise LimitError("The reply was cut off at the model's output limit.")
        elif not context.turn.steering:
            objection = await _first(feature.review(reply) for feature in features)
            if objection is None and not context.turn.steering:
                return
            _tell(context, [objection])


async def _first(answers: Iterator[Awaitable[T | None]]) -> T | None:
    for answer in answers:
        if found := await answer:
            return found
    return None


def _tell(context: Context, notes: list[Text | None]) -> None:
    if any(notes):
        context.conversation.add(Message("user", [note for note in notes if note]))
