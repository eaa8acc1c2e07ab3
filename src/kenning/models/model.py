"""A model, as the agent sees it: a window, and a function from a request to a reply."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from kenning.config.settings import Settings
from kenning.models.dialects.base import Delta
from kenning.models.endpoints import Endpoint
from kenning.models.facts import Facts, cached_facts, look_up_facts
from kenning.models.request import Request
from kenning.models.retries import MAX_RETRIES, with_retries
from kenning.models.transport import Transport
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Emit
from kenning.protocol.messages import Message, Usage


class Model:
    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        self.endpoint = endpoint
        self._settings = settings
        self._transport: Transport | None = None
        price_id = endpoint.provider.price_id
        self._facts = cached_facts(price_id, endpoint.model) if price_id else Facts()
        self._lookup: asyncio.Task[Facts] | None = None

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def window(self) -> int:
        """In tokens. It may change after `prepare`, and after the first reply."""
        known = self._facts.window if self._facts else None
        return self.endpoint.context_window or known or self.endpoint.provider.window

    @property
    def max_output(self) -> int:
        return self.endpoint.provider.max_output

    @property
    def is_small(self) -> bool:
        """Whether it does better with a short prompt and few tools."""
        return self.window <= 8192

    async def prepare(self, emit: Emit) -> None:
        """Gets the model ready to answer. Quick when it already is."""
        if self._transport is None:
            self._transport = Transport(self.endpoint, self._settings)

    async def complete(self, request: Request, emit: Emit, retries: int = MAX_RETRIES) -> Message:
        await self.prepare(emit)
        try:
            reply = await with_retries(partial(self._attempt, request), emit, retries)
        except ModelError as error:
            raise ModelError(f"{self.name}: {error}", error.fault) from error
        usage = reply.usage and replace(reply.usage, cost=await self._cost(reply.usage))
        return replace(reply, model=self.name, usage=usage)

    async def close(self) -> None:
        if self._lookup:
            self._lookup.cancel()
        if self._transport:
            await self._transport.client.aclose()

    async def _attempt(self, request: Request, on_delta: Callable[[Delta], None]) -> Message:
        assert self._transport

        def receive(delta: Delta) -> None:
            self._start_lookup()  # not sooner, so that it cannot hold up the request
            on_delta(delta)

        return await self._transport.send(request, receive)

    def _start_lookup(self) -> None:
        if self._facts is None and self._lookup is None:
            self._lookup = asyncio.create_task(
                look_up_facts(self.endpoint.provider.price_id, self.endpoint.model)
            )

    async def _cost(self, usage: Usage) -> float | None:
        if self.endpoint.provider.on_this_machine:
            return 0.0
        if self._facts is None:
            self._start_lookup()
            assert self._lookup
            self._facts = await asyncio.shield(self._lookup)
        return usage.cost if usage.cost is not None else self._facts.cost(usage)
