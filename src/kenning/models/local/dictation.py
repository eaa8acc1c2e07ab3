"""Dictates a reply to the engine, to learn what the model would have written in its place."""

import math
from collections.abc import AsyncIterator, Callable
from typing import Any

from kenning.models.client import HttpError
from kenning.models.local.engines import Engine
from kenning.models.request import Request
from kenning.models.transport import Transport
from kenning.protocol.errors import ModelError

CHOICES = 5
MAX_LINE_TOKENS = 16


class Dictation:
    """The engine keeps what it has read, so only the part of a reply that is new costs time."""

    def __init__(self, engine: Engine, transport: Transport, request: Request) -> None:
        self._engine, self._transport, self._request = engine, transport, request
        self._prompt: list[int] = []

    async def choices(
        self, reply: str, is_wanted: Callable[[int, str], bool]
    ) -> AsyncIterator[tuple[int, dict[str, float]]]:
        """Where each wanted token starts, with the likeliest tokens for that place, and their odds."""
        tokens = await self._tokens(reply)
        # From the end, since some tokenizers put a space before the text.
        left = sum(len(piece) for _, piece in tokens)
        encoded, said = reply.encode(), list[int]()
        for token, piece in tokens:
            at = len(encoded[: max(len(encoded) - left, 0)].decode(errors="ignore"))
            if is_wanted(at, piece.decode(errors="replace")):
                answer = await self._complete(said, n_predict=1, n_probs=CHOICES)
                for first in answer.get("completion_probabilities", []):
                    yield at, {c["token"]: math.exp(c["logprob"]) for c in first["top_logprobs"]}
            said.append(token)
            left -= len(piece)

    async def rest_of_line(self, reply: str) -> str:
        said = [token for token, _ in await self._tokens(reply)]
        return str((await self._complete(said, n_predict=MAX_LINE_TOKENS, stop=["\n"]))["content"])

    async def _complete(self, said: list[int], **options: object) -> Any:
        if not self._prompt:
            rendered = await self._post("/apply-template", self._transport.body_of(self._request))
            text = {"content": rendered["prompt"], "add_special": True}
            self._prompt = (await self._post("/tokenize", text))["tokens"]
        body = {"prompt": [*self._prompt, *said], "temperature": 0, **options}
        return await self._post("/completion", body)

    async def _tokens(self, text: str) -> list[tuple[int, bytes]]:
        """A token that holds part of a character comes as a list of bytes."""
        body = {"content": text, "with_pieces": True, "parse_special": False}
        return [
            (
                token["id"],
                piece.encode() if isinstance(piece := token["piece"], str) else bytes(piece),
            )
            for token in (await self._post("/tokenize", body))["tokens"]
        ]

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        engine = self._engine
        try:
            return await self._transport.client.json(engine.url + path, engine.headers, body)
        except HttpError as error:
            raise ModelError(f"The engine did not answer: {error}") from error
