"""The loop: ask the model, run its calls, and repeat until it is done."""

from typing import TYPE_CHECKING

from kenning.agent.calls import CallRunner
from kenning.agent.replies import next_reply
from kenning.protocol.errors import KenError, LimitError
from kenning.protocol.messages import Message, Text

if TYPE_CHECKING:
    from kenning.app.session import Session


async def run_loop(session: "Session") -> None:
    turn = session.turn
    while True:
        turn.check_limits()
        await turn.deliver_steering()
        reply = await _led(session) or await next_reply(session)
        turn.record(reply)
        if reply.stop == "refusal":
            raise KenError(
                "The model declined to answer, so the conversation goes on without that part. "
                "Reword the request, or try another model."
            )
        if reply.calls:
            results = await CallRunner(session).run_all(reply.calls)
            _tell(session, [feature.after_step(reply, results) for feature in session.features])
        elif reply.stop == "length":
            raise LimitError("The reply was cut off at the model's output limit.")
        elif not turn.steering:
            objection = await _review(session, reply)
            if objection is None and not turn.steering:
                return
            _tell(session, [objection])


async def _led(session: "Session") -> Message | None:
    for feature in session.features:
        if reply := await feature.lead():
            return reply
    return None


async def _review(session: "Session", reply: Message) -> Text | None:
    for feature in session.features:
        if objection := await feature.review(reply):
            return objection
    return None


def _tell(session: "Session", notes: list[Text | None]) -> None:
    if any(notes):
        session.conversation.add(Message("user", [note for note in notes if note]))
