"""Encodes a growing conversation without encoding its start again."""

import msgspec

from kenning.models.dialects.base import Dialect, runs
from kenning.models.endpoints import Endpoint
from kenning.protocol.messages import Message


class HistoryEncoder:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._settled: list[Message] = []  # up to the last reply; what follows it may still grow
        self._encoded = bytearray()

    def encode(self, messages: list[Message], endpoint: Endpoint) -> msgspec.Raw:
        if messages[: len(self._settled)] != self._settled:
            self._settled, self._encoded = [], bytearray()
        open_run: list[Message] = []
        tail = b""
        for run in runs(messages[len(self._settled) :]):
            open_run += run
            if items := self._dialect.encode(run, endpoint):
                tail += b"," + msgspec.json.encode(items)[1:-1]
            if run[0].role == "assistant":
                self._settled += open_run
                self._encoded += tail
                open_run, tail = [], b""
        pieces = [memoryview(self._encoded)[1:], tail] if self._encoded else [tail[1:]]
        return msgspec.Raw(b"".join([b"[", *pieces, b"]"]))
