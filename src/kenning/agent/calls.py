"""Takes the calls of one reply through the gate and their tools, and saves each result."""

import asyncio
import logging
from itertools import groupby
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from kenning.agent.feature import Call
from kenning.features.mcp.feature import Mcp
from kenning.protocol.errors import KenError, RefusedError, ToolError
from kenning.protocol.events import PlanUpdated, ToolFinished, ToolProgress, ToolStarted
from kenning.protocol.messages import Message, ToolCall, ToolResult
from kenning.protocol.words import did_you_mean, shorten, valid_unicode
from kenning.tools.base import Grant, Output, describe_os_error
from kenning.tools.output import capped

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_PARALLEL = 8
_NOT_RUN = "Not run: the user interrupted."
_CUT_OFF = (
    "Not run: your reply reached its output limit inside this call. "
    "Send less in each call: write a long file in parts."
)

log = logging.getLogger(__name__)


class CallRunner:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._results: dict[str, ToolResult] = {}
        self._subjects: dict[str, str] = {}
        self._slots = asyncio.Semaphore(MAX_PARALLEL)

    async def run_all(self, requests: list[ToolCall]) -> list[ToolResult]:
        """Neighbouring reads run together, and all else in order. Every call gets a result."""
        try:
            for together, group in groupby(requests, self._is_parallel):
                batch = list(group)
                if together and len(batch) > 1:
                    await self._run_together(batch)
                else:
                    for request in batch:
                        await self._run(request)
        except asyncio.CancelledError:
            for request in requests:
                if request.id not in self._results:
                    self._save(self._result(request, Output(_NOT_RUN, is_error=True)))
            raise
        return [self._results[request.id] for request in requests]

    def _is_parallel(self, request: ToolCall) -> bool:
        return request.name in self._session.tools and self._session.tools[request.name].parallel

    async def _run_together(self, batch: list[ToolCall]) -> None:
        async def run(request: ToolCall) -> None:
            async with self._slots:
                await self._run(request)

        try:
            async with asyncio.TaskGroup() as group:
                for request in batch:
                    group.create_task(run(request))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _run(self, request: ToolCall) -> None:
        session = self._session
        try:
            call, grant = await self._admit(request)
        except (ToolError, OSError) as error:
            result = self._result(request, self._failure(error))
            if isinstance(error, RefusedError):
                result = replace(result, refused=True, reason=error.reason)
            self._save(result)
            return
        try:
            output = await call.action.run(grant)
        except asyncio.CancelledError:
            text = f"{grant.partial_output()}\n[The user interrupted this call while it ran.]"
            await self._finish(
                call, self._result(request, Output(text.lstrip(), "interrupted", True))
            )
            raise
        except (KenError, OSError) as error:
            output = self._failure(error)
        except Exception as error:
            log.exception("%s failed in session %s", call.name, session.id)
            output = Output(f"{call.name} failed: {type(error).__name__}: {error}", is_error=True)
        await self._finish(call, self._result(request, output))

    async def _admit(self, request: ToolCall) -> tuple[Call, Grant]:
        session, summary = self._session, ""
        arguments = request.parsed_arguments()
        try:
            call = self._prepare(request, arguments)
            summary = self._subjects[call.id] = valid_unicode(call.action.summary)
        finally:
            session.emit(ToolStarted(request.id, request.name, summary, arguments or {}))
        for feature in session.features:
            await feature.screen_call(call)
        authorize = session.gatekeeper.authorize
        verdict = await authorize(
            call.id, call.name, summary, call.action.effects, call.action.preview
        )
        for feature in session.features:
            await feature.before_call(call, verdict)
        return call, Grant(
            call.id,
            verdict,
            progress=lambda text: session.emit(ToolProgress(call.id, text)),
            request=lambda effects, what: authorize(call.id, call.name, what, effects),
        )

    def _prepare(self, request: ToolCall, arguments: dict[str, Any] | None) -> Call:
        tools = self._session.tools
        if not self._session.project.root.is_dir():  # a write would make it again
            raise ToolError("Not run: the workspace no longer exists.")
        if request.cut_off:
            raise ToolError(_CUT_OFF)
        # Hooks and the gate see an MCP tool by its own name, also when `mcp_call` wraps it.
        if arguments is not None and (
            meant := self._session.shared(Mcp).unwrap(request.name, arguments)
        ):
            tool, arguments = meant
            return Call(
                request.id, tool.name, arguments, tool.prepare(arguments, self._session.context)
            )
        if request.name not in tools:
            raise ToolError(
                f"There is no tool named {request.name!r}.{did_you_mean(request.name, tools)} "
                f"Tools: {', '.join(tools) or 'none'}."
            )
        if arguments is None:
            raise ToolError(
                f"The arguments are not a JSON object: {shorten(request.arguments, 200)}\n"
                f"Call {request.name} again with valid JSON."
            )
        action = tools[request.name].prepare(arguments, self._session.context)
        return Call(request.id, request.name, arguments, action)

    async def _finish(self, call: Call, result: ToolResult) -> None:
        notes = []
        try:
            for feature in self._session.features:
                notes += await feature.after_call(call, result)
        finally:
            known = self._session.conversation.notes  # a call beside this one may have sent it
            self._save(
                replace(result, notes=[note for note in notes if known.get(note.label) != note])
            )

    def _failure(self, error: KenError | OSError) -> Output:
        root = self._session.project.root
        return Output(
            describe_os_error(error, root) if isinstance(error, OSError) else str(error),
            is_error=True,
        )

    def _result(self, request: ToolCall, output: Output) -> ToolResult:
        context = self._session.context
        text = capped(valid_unicode(output.text), context.output_folder, context.output_limit)
        return ToolResult(
            request.id,
            request.name,
            text,
            output.is_error,
            output.images,
            subject=self._subjects.get(request.id, ""),
            summary=valid_unicode(output.summary) or shorten(text, 200),
            diffs=output.diffs,
            plan=output.plan,
            seen={valid_unicode(path): value for path, value in output.seen.items()},
        )

    def _save(self, result: ToolResult) -> None:
        self._session.conversation.add(Message("tool", [result]))
        self._results[result.call_id] = result
        self._session.emit(ToolFinished(result))
        if result.plan:
            self._session.emit(PlanUpdated(result.plan))
