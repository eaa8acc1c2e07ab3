"""Where a model's requests really go, and what is known of the server there."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.config.settings import Settings, Value
from kenning.models.chatgpt.access import Access
from kenning.models.client import HttpError, Response
from kenning.models.dialects.base import Json
from kenning.models.endpoints import Endpoint, Variable, real_name
from kenning.models.providers import PROVIDERS
from kenning.models.request import Request
from kenning.models.served import Served, ask_llama_server, ask_server
from kenning.models.silence import Silence
from kenning.models.transport import Transport
from kenning.protocol.errors import ModelError, UsageError
from kenning.protocol.events import Agree, Emit

if TYPE_CHECKING:
    from kenning.models.local.dictation import Dictation
    from kenning.models.local.engines import Engine


class Connection:
    def __init__(self, endpoint: Endpoint, settings: Settings, agree: Agree | None) -> None:
        self.served, self.access = Served(), Access()
        self._endpoint, self._settings, self._agree = endpoint, settings, agree
        self._transport: Transport | None = None
        self._engine: Engine | None = None
        self._has_asked = False
        self._asks_again = True

    async def open(self, emit: Emit) -> Transport:
        """Quick when it is open already. Restarts an engine that has gone."""
        if self._endpoint.provider.name == "local":
            return await self._open_engine(emit)
        if self._transport is None:
            self._transport = Transport(self._endpoint, self._settings)
        provider = self._endpoint.provider
        wants_facts = provider.on_this_machine or not self._endpoint.context_window
        if provider.self_hosted and wants_facts and not self._has_asked:
            await self._ask(self._transport)
        if self.served.is_relayed and self._settings.offline:
            raise UsageError(
                f"{self._endpoint.name} runs in Ollama's cloud, and KEN_OFFLINE is set."
            )
        return self._transport

    async def authorize(self, transport: Transport) -> None:
        """Gives a plan's request its token, which lasts an hour."""
        if (key := self._endpoint.key) and self._endpoint.provider.is_plan:
            token = await self.access.token()
            if token != transport.endpoint.secret:
                key = replace(key, value=replace(key.value, text=token))
                transport.aim_at(replace(transport.endpoint, key=key))

    @asynccontextmanager
    async def attending(
        self, request: Request, emit: Emit
    ) -> AsyncIterator[Callable[[Json], None]]:
        """Around a request, to report how it goes. The embedded engine gets its fixed prompt back."""
        if not (self._engine and self._transport):
            silence = Silence(emit)
            try:
                yield silence.feed
            finally:
                silence.finish()
            return
        from kenning.models.local.pace import Pace
        from kenning.models.local.prefixes import prime

        pace = Pace(emit)
        try:
            # The request itself then meets the same trouble, and explains it.
            with suppress(HttpError, ModelError, OSError):
                await prime(request, self._engine, self._transport, pace)
            yield pace.feed
        finally:
            pace.finish()

    async def dictation(self, request: Request, emit: Emit) -> "Dictation | None":
        from kenning.models.local.dictation import Dictation

        transport = await self.open(emit)
        return Dictation(self._engine, transport, request) if self._engine else None

    async def check_response(self, response: Response) -> None:
        """Learns from a response what the server could not be asked beforehand."""
        if self._asks_again and self._endpoint.provider.on_this_machine and not self.served.window:
            # It was down when it was asked, or has only now loaded the model.
            self._has_asked = self._asks_again = False
        elif not self.served.knows_template and response.headers.get("server") == "llama.cpp":
            await self._check_template()

    async def _check_template(self) -> None:
        """Finds out whether llama-server's template takes tools, if that is still unknown."""
        assert self._transport
        client, endpoint = self._transport.client, self._transport.endpoint
        self.served = await ask_llama_server(client, endpoint, self.served)
        if not self.served.takes_tools and self._transport.sent.tools:
            raise ModelError("Its chat template has no tools.", "no_tools")

    async def close(self) -> None:
        if self._transport:
            self._transport.client.close()

    async def _ask(self, transport: Transport) -> None:
        endpoint = transport.endpoint
        self.served = await ask_server(transport.client, endpoint)
        self._has_asked = True
        if self.served.is_ollama and endpoint.provider.dialect != "ollama":
            url = endpoint.base_url.removesuffix("/v1")
            transport.aim_at(replace(endpoint, provider=PROVIDERS["ollama"], base_url=url))

    async def _open_engine(self, emit: Emit) -> Transport:
        from kenning.models.local import embedded, engines

        endpoint, known = self._endpoint, self._engine
        if known and self._transport and engines.is_alive(known):
            return self._transport
        path = await embedded.model_file(endpoint.model, self._settings, emit, self._agree)
        engine = await embedded.engine_for(real_name(endpoint), path, endpoint.context_window, emit)
        key = Variable("the engine's key", Value(engine.key, engine.launch.path))
        wire = replace(endpoint, base_url=f"{engine.url}/v1", key=key)
        if self._transport:
            self._transport.aim_at(wire)
        else:
            self._transport = Transport(wire, self._settings)
        self.served = Served(
            engine.launch.window, engine.parameters, engine.takes_tools, knows_template=True
        )
        self._engine = engine
        return self._transport
