"""A stored conversation as the events that it once gave, so one renderer serves live and saved."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from kenning.agent.history import standing
from kenning.protocol import events
from kenning.protocol.entries import CommandRun, Delegated, Interrupted, Logged, Setup, Shown
from kenning.protocol.messages import Image, Message, Text, ToolCall
from kenning.protocol.words import shorten

TITLE_LENGTH = 70


def shown_text(message: Message) -> str:
    """A user's message as they entered it. Empty for one that Kenning wrote."""
    texts = [part for part in message.parts if isinstance(part, Text)]
    return "\n".join(t.label or t.text for t in texts if t.source in ("typed", "template"))


def prompt_text(message: Message) -> str:
    """The same, with each `/command` as the prompt that it stands for."""
    texts = [part for part in message.parts if isinstance(part, Text)]
    return "\n".join(t.text for t in texts if t.source in ("typed", "template"))


def attachment_names(message: Message) -> list[str]:
    attached = (
        p
        for p in message.parts
        if isinstance(p, Image) or (isinstance(p, Text) and p.source == "attached")
    )
    return list(dict.fromkeys(part.label for part in attached))


def title_of(message: Message, length: int = TITLE_LENGTH) -> str:
    return shorten(shown_text(message) or ", ".join(attachment_names(message)), length)


def is_from_user(message: Message) -> bool:
    return message.role == "user" and bool(shown_text(message) or attachment_names(message))


def turns(entries: Sequence[Logged]) -> list[tuple[int, Message]]:
    """The user's messages with their numbers, oldest first."""
    return [
        (e.seq, e.entry)
        for e in standing(entries)
        if isinstance(e.entry, Message) and is_from_user(e.entry)
    ]


def replay(
    session_id: str,
    entries: Sequence[Logged],
    log_of_delegate: Callable[[str], Sequence[Logged]] = lambda _: (),
) -> Iterator[events.Event]:
    """There are no deltas: `replied` holds each reply whole. A slash command is turn 0."""

    def steps_of(call: Delegated) -> Iterator[events.Event]:
        for event in replay(call.session_id, log_of_delegate(call.session_id), log_of_delegate):
            if not isinstance(event, events.TurnStarted | events.TurnEnded):
                yield replace(event, parent_call=event.parent_call or call.call_id)

    model = ""
    calls: dict[str, ToolCall] = {}
    delegated: dict[str, Delegated] = {}
    stopped: list[events.TurnEnded] = []  # for a turn whose end is not in the log
    for logged in standing(entries):
        match entry := logged.entry:
            case Setup():
                model = entry.model
            case Interrupted():
                stopped = [events.TurnEnded(session_id, "interrupted", 130)]
            case Shown():
                stopped = [] if isinstance(entry.event, events.TurnEnded) else stopped
                yield entry.event
            case CommandRun():
                yield from stopped
                stopped = []
                yield events.TurnStarted(session_id, 0, entry.text, model)
                yield from entry.events
            case Delegated():
                delegated[entry.call_id] = entry
            case Message(role="user", steers=True):
                yield events.Steered(shown_text(entry))
            case Message(role="user") if is_from_user(entry):
                yield from stopped
                stopped = []
                yield events.TurnStarted(
                    session_id, logged.seq, shown_text(entry), model, attachment_names(entry)
                )
            case Message(role="assistant"):
                calls = {call.id: call for call in entry.calls}
                yield events.Replied(entry, entry.usage.input_tokens if entry.usage else 0, 0)
            case Message(role="tool"):
                for result in entry.results:
                    call = calls.get(result.call_id)
                    arguments = (call.parsed_arguments() if call else None) or {}
                    summary = result.subject or shorten(call.arguments if call else "", 120)
                    yield events.ToolStarted(result.call_id, result.name, summary, arguments)
                    if result.call_id in delegated:
                        yield from steps_of(delegated[result.call_id])
                    yield events.ToolFinished(result)
                    if result.plan:
                        yield events.PlanUpdated(result.plan)
    yield from stopped
