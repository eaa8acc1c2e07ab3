"""Hands a session's events to its listeners, and has those kept that a reopened session shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, Protocol

from kenning.protocol.entries import ShownEvent
from kenning.protocol.events import Emit, Event, Notice


class Notify(Protocol):
    def __call__(self, text: str, level: Literal["info", "warning"] = "warning") -> None: ...


class Broadcast:
    def __init__(self, keep: Callable[[ShownEvent], None]) -> None:
        self.listeners: list[Emit] = []
        self._keep = keep
        self._held: list[Event] | None = None
        self._said: set[str] = set()

    def subscribe(self, listener: Emit) -> Callable[[], None]:
        self.listeners.append(listener)
        return lambda: self.listeners.remove(listener) if listener in self.listeners else None

    def emit(self, event: Event) -> None:
        if isinstance(event, ShownEvent):
            if self._held is not None and not isinstance(event, Notice):
                self._held.append(event)
                return
            if not event.parent_call:
                self._keep(event)
        for listener in list(self.listeners):
            listener(event)

    def notify_once(self, text: str, level: Literal["info", "warning"] = "warning") -> None:
        if text not in self._said:
            self._said.add(text)
            self.emit(Notice(text, level))

    @contextmanager
    def holding_back(self) -> Iterator[None]:
        """Delays logged events. What is recalled for a message is shown after that message."""
        self._held = []
        try:
            yield
        finally:
            held, self._held = self._held, None
            for event in held:
                self.emit(event)
