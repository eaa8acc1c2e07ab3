"""A model, as the agent sees it: a window, and a function from a request to a reply."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.config.settings import Settings
from kenning.models.connection import Connection
from kenning.models.dialects.base import Delta
from kenning.models.endpoints import Endpoint
from kenning.models.pricing import Prices
from kenning.models.quirks import RefusedSignatures, corrected, fitted
from kenning.models.request import Request
from kenning.models.retries import MAX_RETRIES, with_retries
from kenning.models.served import is_far_short, is_usual_window, window_named_in
from kenning.models.small.runaway import RunawayError, bounded
from kenning.models.transport import Transport
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Agree, Emit, Notice
from kenning.protocol.messages import Message, ToolCall, Usage

if TYPE_CHECKING:
    from kenning.models.local.dictation import Dictation
    from kenning.models.small.constrained import Constrained
    from kenning.models.small.screen import Screen

SMALL_WINDOW = 8192
SMALL_PARAMETERS = 3_500_000_000
TINY_PARAMETERS = 1_000_000_000
TINY_OUTPUT = 512  # tokens: anything longer from such a model is a loop


class Model:
    def __init__(self, endpoint: Endpoint, settings: Settings, agree: Agree | None = None) -> None:
        self.endpoint = endpoint
        self._connection = Connection(endpoint, settings, agree)
        self._prices = Prices(endpoint.provider.price_id, endpoint.model)
        self._proven_window: int | None = None  # from a refusal, so it beats every claim
        self._constrained: Constrained | None = None
        self._signatures = RefusedSignatures()
        self._has_warned = False

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def window(self) -> int:
        """In tokens. It may change after `prepare`, and after any request."""
        served = self._connection.served
        configured = self.endpoint.context_window
        if configured and (most := served.trained_window if served.is_ollama else served.window):
            configured = min(configured, most)
        window = configured or served.window or self._prices.window or self.endpoint.provider.window
        return min(window, self._proven_window or window)

    async def price_of(self, usage: Usage) -> float | None:
        return await self._prices.cost(usage)

    @property
    def price_steps(self) -> list[int]:
        return self._prices.steps

    @property
    def max_output(self) -> int:
        return TINY_OUTPUT if self.is_tiny else self.endpoint.provider.max_output

    @property
    def is_small(self) -> bool:
        """Whether it does better with a short prompt and few tools."""
        return self.window <= SMALL_WINDOW or self._is_under(SMALL_PARAMETERS)

    @property
    def needs_guiding(self) -> bool:
        """Whether it is so small that, left to call tools, it would advise or invent instead."""
        return self._is_under(SMALL_PARAMETERS)

    @property
    def is_tiny(self) -> bool:
        """Whether it is too small to be trusted with a judgement, such as what to remember."""
        return self._is_under(TINY_PARAMETERS)

    def thinks(self, request: Request) -> bool:
        """Whether the model will reason first. A small one does so only when given an effort."""
        return request.may_think and not (self.needs_guiding and request.effort in (None, "low"))

    async def prepare(self, emit: Emit) -> None:
        """Gets the model ready to answer. Quick when it already is."""
        await self._connection.open(emit)

    async def complete(self, request: Request, emit: Emit, retries: int = MAX_RETRIES) -> Message:
        """Gets one reply, with its calls recovered from text and repaired."""

        async def attempt(show: Callable[[Delta], None]) -> Message | None:
            nonlocal request
            transport = await self._connection.open(emit)
            await self._connection.authorize(transport)
            request = replace(request, may_think=self.thinks(request))
            try:
                reply = await self._exchange(transport, request, show, emit)
                if self.endpoint.provider.self_hosted and reply.usage:
                    self._check_all_was_read(transport, reply.usage.input_tokens, emit)
                return reply
            except RunawayError as error:
                if not request.may_think:
                    raise
                emit(Notice("The model kept reasoning, and was told to answer."))
                request = error.urged(request)
            except ModelError as error:
                if not self._learn_from(error, transport, request, emit):
                    raise
            return None

        try:
            reply = await with_retries(attempt, emit, retries)
        except ModelError as error:
            error.args = (f"{self.name}: {error}",)
            raise
        usage = reply.usage
        if usage:
            is_free = self.endpoint.provider.on_this_machine or self.endpoint.provider.is_plan
            usage = replace(usage, cost=0.0 if is_free else await self._prices.cost(usage))
        return replace(_repaired(reply, request), model=self.name, usage=usage)

    async def dictation(self, request: Request, emit: Emit) -> "Dictation | None":
        """A way to put a given reply to the model. Only the embedded engine has one."""
        return await self._connection.dictation(replace(request, may_think=False), emit)

    async def close(self) -> None:
        self._prices.close()
        await self._connection.close()

    def _is_under(self, parameters: int) -> bool:
        return (self._connection.served.parameters or parameters) < parameters

    async def _exchange(
        self, transport: Transport, request: Request, show: Callable[[Delta], None], emit: Emit
    ) -> Message:
        provider, request = transport.endpoint.provider, self._signatures.removed_from(request)
        is_constrained = bool(request.tools) and not self._connection.served.takes_tools
        sent = fitted(self._constrain(request) if is_constrained else request, provider)
        if not self._connection.served.knows_template:
            sent = replace(sent, grammar="", copy_penalty=0)
        if provider.dialect == "ollama" and transport.endpoint.context_window != self.window:
            transport.aim_at(replace(transport.endpoint, context_window=self.window))
        hooks = self._prices.start_lookup, self._connection.check_response
        # These vendors' own servers never leave a call or a thought in the text.
        is_clean = provider.dialect in ("messages", "responses") and not self.endpoint.url_from
        if is_clean and not is_constrained:
            async with self._connection.attending(sent, emit) as on_event:
                return await transport.send(sent, show, *hooks, on_event)

        if provider.self_hosted:
            show = bounded(request, show, on_this_machine=provider.on_this_machine)

        @cache
        def screen() -> "Screen":  # imported once the request is on its way
            from kenning.models.small.screen import Screen

            return Screen(request, show, constrained=is_constrained)

        async with self._connection.attending(sent, emit) as on_event:
            reply = await transport.send(sent, lambda delta: screen().feed(delta), *hooks, on_event)
        return screen().finish(reply)

    def _constrain(self, request: Request) -> Request:
        from kenning.models.small.constrained import Constrained

        if self._constrained is None:
            self._constrained = Constrained()
        return self._constrained.rewrite(request)

    def _check_all_was_read(self, transport: Transport, counted: int, emit: Emit) -> None:
        is_full = transport.endpoint.provider.dialect == "ollama" and counted >= self.window
        is_short = is_far_short(transport.sent, transport.sent_bytes, counted)
        if is_full or (is_short and is_usual_window(counted)):
            raise ModelError(
                f"The server dropped part of the prompt, to fit a context size of {counted}. "
                "Give it a larger window, or set KEN_CONTEXT_WINDOW to the one that it has.",
                "overflow",
            )
        # No proof: some servers leave what they had cached out of the count.
        if is_short and not self._has_warned:
            self._has_warned = True
            advice = "If it drops what does not fit, set KEN_CONTEXT_WINDOW to its window."
            emit(
                Notice(
                    f"{self.name} read only {counted:,} tokens of a longer prompt. {advice}",
                    "warning",
                )
            )

    def _learn_from(
        self, error: ModelError, transport: Transport, request: Request, emit: Emit
    ) -> bool:
        """Whether the request will now be sent differently."""
        connection, provider = self._connection, transport.endpoint.provider
        if error.status == 401 and provider.is_plan:
            return connection.access.was_refused()
        if error.fault == "overflow":
            self._proven_window = window_named_in(str(error)) or self._proven_window
        elif error.fault == "no_tools" and transport.sent.tools:
            connection.served = replace(connection.served, takes_tools=False)
            emit(Notice(f"{self.name} takes no tools, so it is asked for calls as JSON."))
            return True
        elif error.fault == "fatal":
            if self._signatures.learn(transport.sent, str(error)):
                emit(Notice(f"{self.name} refused its earlier reasoning, so that is left out."))
                return True
            better = corrected(provider, transport.sent, str(error))
            if provider.takes_effort and not better.takes_effort:
                emit(Notice(f"{self.name} takes no effort of {request.effort}, so none is set."))
            transport.aim_at(replace(transport.endpoint, provider=better))
            return better != provider
        return False


def _repaired(reply: Message, request: Request) -> Message:
    if not reply.calls:
        return reply
    from kenning.models.small.repair import repair_call

    tools = {tool.name: tool for tool in request.tools}
    parts = [repair_call(p, tools) if isinstance(p, ToolCall) else p for p in reply.parts]
    return replace(reply, parts=parts)
