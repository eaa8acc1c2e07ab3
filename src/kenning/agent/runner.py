"""Runs a session's turns, each from the text that starts it to the event that ends it."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from functools import partial

from msgspec.structs import replace

from kenning.agent.calls import CallRunner, own_command
from kenning.agent.context import Context, Turn
from kenning.agent.feature import Feature
from kenning.agent.inputs import compose_message, read_input
from kenning.agent.loop import run_loop
from kenning.agent.prompt import gather_tools, settle_setup
from kenning.agent.transcript import attachment_names, shown_text, title_of
from kenning.protocol.entries import CommandRun, Delegated, Interrupted, Shown
from kenning.protocol.errors import AttachmentError, KenError, LimitError
from kenning.protocol.events import (
    ActionRequested,
    Event,
    Notice,
    Outcome,
    StateChanged,
    Steered,
    TurnEnded,
    TurnStarted,
)
from kenning.protocol.messages import Attachment, Message
from kenning.store.database import explain
from kenning.tools.base import describe_os_error
from kenning.workspace.line_changes import LineChanges

# Makes a message of what was entered. None if that needs no model, as most slash commands do.
Compose = Callable[[str, Sequence[Attachment]], Awaitable[Message | None]]

_EXIT_STATUS: dict[Outcome, int] = {
    "done": 0,
    "limit": 3,
    "unverified": 3,
    "refused": 3,
    "interrupted": 130,
}

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, context: Context, features: Sequence[Feature]) -> None:
        self.context, self.features = context, features
        self._work: asyncio.Task[None] | None = None  # the turn, up to its winding up
        self._whole: asyncio.Task[TurnEnded] | None = None
        self._interrupted = False
        context.approvals.guard_sources += [feature.guards for feature in features]
        context.spawn = self._spawn
        context.run_calls = lambda calls: CallRunner(context, features).run_all(calls)
        context.changed_lines = self._changed_lines
        context.own_command = partial(own_command, context, features)

    @property
    def is_busy(self) -> bool:
        return bool(self._whole and not self._whole.done())

    async def send(
        self, text: str, attachments: Sequence[Attachment], compose: Compose
    ) -> AsyncGenerator[Event, None]:
        if self.is_busy:
            raise KenError("A turn is running. Steer it, interrupt it, or wait for it to end.")
        events: asyncio.Queue[Event] = asyncio.Queue()
        for question in self.context.questions.pending if not self.context.is_delegate else ():
            events.put_nowait(question)  # a job asked it between turns
        unsubscribe = self.context.broadcast.subscribe(events.put_nowait)
        self.context.turn, self._interrupted = Turn(is_running=True), False
        self._work = asyncio.create_task(self._converse(text, attachments, compose))
        self._whole = whole = asyncio.create_task(self._conclude(text, self._work))
        whole.add_done_callback(self._announce_end)
        try:
            while not isinstance(event := await events.get(), TurnEnded):
                yield event
            unsubscribe()
            yield event
        finally:
            unsubscribe()
            if not whole.done():
                self.interrupt()
                await asyncio.wait([whole])

    def steer(self, text: str) -> bool:
        if self._work is None or self._work.done() or self._interrupted:
            return False
        self.context.turn.steering.append(text)
        return True

    def interrupt(self) -> None:
        # Only once: a second cancellation would cut short the saving of results.
        if self._work and not self._interrupted:
            self._work.cancel()
        self._interrupted = True

    async def close(self) -> None:
        if self._whole:
            self.interrupt()
            await asyncio.wait([self._whole])
        try:
            await self.context.jobs.close()
            for feature in self.features:
                await feature.close()
        finally:
            await self.context.close()

    async def _converse(
        self, text: str, attachments: Sequence[Attachment], compose: Compose
    ) -> None:
        context = self.context
        if not context.is_delegate:
            context.approvals.user.was_missed = False
        if (message := await compose(text, attachments)) is None:
            return
        context.tools = await gather_tools(context, self.features)
        context.save(title_of(message))
        settle_setup(context, self.features)
        with context.broadcast.holding_back():
            context.turn.number = number = await self._save(message)
            for event in context.turn.shown_early:
                context.keep_shown(event)
            names = attachment_names(message)
            context.emit(
                TurnStarted(context.id, number, shown_text(message), context.model.name, names)
            )
        await run_loop(context, self.features, partial(self._deliver_steering, compose))

    async def _deliver_steering(self, compose: Compose) -> None:
        context = self.context
        while context.turn.steering:
            text = context.turn.steering[0]
            try:
                message = await compose(text, ())
            except KenError as error:
                context.emit(Notice(str(error), "warning"))
                context.emit(ActionRequested("prefill", text))
                message = None
            if message:
                with context.broadcast.holding_back():
                    await self._save(message)
                    context.emit(Steered(text))
            del context.turn.steering[0]

    async def _save(self, message: Message) -> int:
        notes = [note for feature in self.features for note in await feature.notes_for(message)]
        whole = Message("user", [*notes, *message.parts], steers=bool(self.context.turn.number))
        number = self.context.conversation.add(whole).seq
        self.context.log_mode()
        for feature in self.features:
            feature.message_saved(number, message)
        return number

    async def _conclude(self, text: str, work: "asyncio.Task[None]") -> TurnEnded:
        context, turn = self.context, self.context.turn
        await asyncio.wait([work])
        failure = None if work.cancelled() else work.exception()
        if turn.number:
            if work.cancelled():
                context.conversation.add(Interrupted())
            late_failure = await self._wind_up()
            failure = failure or late_failure
        turn.is_running, context.models.in_turn = False, None
        if turn.steering:  # never delivered, so it goes back to the user
            context.emit(ActionRequested("prefill", "\n".join(turn.steering)))
        problem = self._explained(failure) if failure else None
        outcome = "interrupted" if work.cancelled() else self._outcome(problem)
        ended = TurnEnded(
            context.id,
            outcome,
            _EXIT_STATUS.get(outcome, problem.exit_status if problem else 1),
            turn.answer,
            str(problem or ""),
            turn.steps,
            turn.usage,
            bad_attachment=isinstance(problem, AttachmentError),
        )
        with suppress(sqlite3.Error):  # that may be why the turn failed
            if turn.number:
                context.log(Shown(replace(ended, answer="")))
            elif text.startswith("/") and (turn.shown_early or problem):
                context.log(CommandRun(text, [*turn.shown_early, ended]))
        return ended

    async def _wind_up(self) -> BaseException | None:
        """Ends the turn for every feature, whatever fails. Returns the first failure."""
        failures = []
        for feature in self.features:
            try:
                await feature.end_turn()
            except Exception as error:
                failures.append(error)
        try:
            self.context.project.store.index()
        except Exception:  # the next search catches up
            log.exception("Cannot index the conversation")
        return failures[0] if failures else None

    def _announce_end(self, whole: "asyncio.Task[TurnEnded]") -> None:
        # Once the task is done, so that whoever hears of it can send again at once.
        if not whole.cancelled():
            error = whole.exception()
            failed = TurnEnded(self.context.id, "failed", 1, error=repr(error))
            self.context.emit(failed if error else whole.result())

    def _outcome(self, problem: KenError | None) -> Outcome:
        if problem:
            return "limit" if isinstance(problem, LimitError) else "failed"
        if self.context.turn.unverified or self.context.turn.broke_a_rule:
            return "unverified"
        return "refused" if self.context.approvals.user.was_missed else "done"

    def _explained(self, error: BaseException) -> KenError:
        if isinstance(error, KenError):
            return error
        log.error("The turn failed", exc_info=error)
        if isinstance(error, sqlite3.Error):
            return explain(error, self.context.settings.db_path)
        if isinstance(error, OSError):
            return KenError(describe_os_error(error, self.context.root))
        return KenError(f"A bug in Kenning ended the turn: {error!r}. The log has the details.")

    async def _changed_lines(self) -> list[LineChanges]:
        return [change for feature in self.features for change in await feature.changed_lines()]

    async def _spawn(self, agent: str, task: str, call_id: str, worktree: str | None) -> TurnEnded:
        """Runs a task in a session of its own, whose events show as part of the call."""
        parent = self.context
        context = Context(
            parent.project,
            replace(parent.choices.options, agent=agent, worktree=worktree),
            None,
            parent,
        )
        runner = Runner(context, [feature.for_delegate(context) for feature in self.features])

        def forward(event: Event) -> None:
            if not isinstance(event, TurnStarted | TurnEnded | StateChanged):
                parent.emit(replace(event, parent_call=event.parent_call or call_id))

        def compose(text: str, _: object) -> Awaitable[Message]:
            return compose_message(context, read_input(text, (), is_typed=False))

        context.broadcast.subscribe(forward)
        try:
            parent.log(Delegated(call_id, context.id))
            async with aclosing(runner.send(task, (), compose)) as events:
                async for event in events:
                    ended = event
        finally:
            await runner.close()
            parent.turn.changed_files |= context.turn.changed_files and not worktree
        assert isinstance(ended, TurnEnded)
        return ended
