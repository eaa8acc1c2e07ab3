"""The end of what a server has printed."""

from collections.abc import Iterable

from kenning.config.secrets import redacted_for_display
from kenning.protocol.words import shorten

MAX_LOG_BYTES = 64_000


class ServerLog:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._tail = bytearray()
        self._since_mark = 0

    def write(self, chunk: bytes) -> None:
        self._tail += chunk
        self._since_mark += len(chunk)
        del self._tail[:-MAX_LOG_BYTES]

    def mark(self) -> None:
        """Starts the stretch that `last_words` quotes."""
        self._since_mark = 0

    def text(self) -> str:
        return self.redacted(self._tail.decode(errors="replace"))

    def last_words(self) -> str:
        recent = self._tail[max(0, len(self._tail) - self._since_mark) :].decode(errors="replace")
        # Indented lines are a stack trace, which hides the message.
        lines = [line for line in self.redacted(recent).splitlines() if line[:1].strip()]
        return " | ".join(shorten(line, 200) for line in lines[-4:])

    def redacted(self, text: str) -> str:
        return redacted_for_display(text, self._secrets)
