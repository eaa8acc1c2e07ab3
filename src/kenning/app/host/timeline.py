"""What a page must be sent to show a conversation as it stands, running turn included."""

from collections.abc import Iterable

from msgspec.structs import replace

from kenning.app.host.feed import ChatEvent
from kenning.protocol.events import (
    ActionRequested,
    Progress,
    ReasoningDelta,
    Replied,
    ReplyDiscarded,
    StateChanged,
    TextDelta,
    ToolFinished,
    ToolProgress,
    TurnEnded,
)
from kenning.protocol.messages import Reasoning, Text

_Piece = TextDelta | ReasoningDelta | ToolProgress | Progress


def for_screen(event: ChatEvent) -> ChatEvent:
    """Without the bulk that only a model reads."""
    match event:
        case Replied(message=message):
            parts = [Reasoning(message.reasoning), Text(message.text)]
            return replace(event, message=replace(message, parts=parts))
        case ToolFinished(result=result):
            return replace(event, result=replace(result, notes=[], seen={}))
    return event


class Timeline:
    def __init__(self, saved: Iterable[ChatEvent] = ()) -> None:
        self._settled = [for_screen(event) for event in saved]
        self._pieces: list[_Piece] = []  # dropped once the whole that they add up to arrives

    @property
    def events(self) -> list[ChatEvent]:
        return [*self._settled, *self._pieces]

    def add(self, event: ChatEvent) -> None:
        if isinstance(event, _Piece):
            self._add_piece(event)
        elif not isinstance(event, ActionRequested | StateChanged):
            self._pieces = [piece for piece in self._pieces if not _completes(event, piece)]
            self._settled.append(event)

    def _add_piece(self, piece: _Piece) -> None:
        for index, earlier in enumerate(self._pieces):
            if _stream_of(earlier) == _stream_of(piece):
                if not isinstance(earlier, Progress) and not isinstance(piece, Progress):
                    piece = replace(piece, text=earlier.text + piece.text)
                self._pieces[index] = piece
                return
        self._pieces.append(piece)


def _stream_of(piece: _Piece) -> tuple[object, ...]:
    return type(piece), piece.parent_call, piece.call_id if isinstance(piece, ToolProgress) else ""


def _completes(event: ChatEvent, piece: _Piece) -> bool:
    match event:
        case TurnEnded():
            return event.parent_call in ("", piece.parent_call)
        case Replied() | ReplyDiscarded():
            return event.parent_call == piece.parent_call and not isinstance(piece, ToolProgress)
        case ToolFinished(result=result):
            return _stream_of(piece) == (ToolProgress, event.parent_call, result.call_id)
    return False
