"""One turn: from the user's text to the event that ends it."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kenning.agent.attachments import Attachment
from kenning.agent.inputs import compose_message
from kenning.agent.loop import run_loop
from kenning.agent.prompt import gather_tools, settle_setup
from kenning.agent.transcript import attachment_names, shown_text
from kenning.app.startup import Announcer
from kenning.protocol.errors import KenError, LimitError
from kenning.protocol.events import (
    ActionRequested,
    Notice,
    Outcome,
    Steered,
    TurnEnded,
    TurnStarted,
)
from kenning.protocol.messages import Message, Usage
from kenning.protocol.words import counted, shorten
from kenning.store.database import explain
from kenning.tools.base import describe_os_error

if TYPE_CHECKING:
    from kenning.app.session import Session

TITLE_LENGTH = 70
_EXIT_STATUS: dict[Outcome, int] = {
    "done": 0,
    "limit": 3,
    "unverified": 3,
    "refused": 3,
    "interrupted": 130,
}

log = logging.getLogger(__name__)


class Turn:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._work: asyncio.Task[None] | None = None
        self._interrupted = False
        self.number = 0  # of the user's message in the log; 0 until that is saved
        self.steps = 0
        self.usage = Usage()
        self.answer = ""
        self.steering: list[str] = []
        self.refused_unasked = False
        self.changed_files = False  # known for certain: a command only may have
        self.unverified = False

    @property
    def takes_steering(self) -> bool:
        return bool(self._work and not self._work.done() and not self._interrupted)

    def interrupt(self) -> None:
        # Only once: a second cancellation would cut short the saving of results.
        if self._work and not self._interrupted:
            self._work.cancel()
        self._interrupted = True

    def start(self, text: str, attachments: Sequence[Attachment]) -> "asyncio.Task[TurnEnded]":
        self._work = asyncio.create_task(self._converse(text, attachments))
        return asyncio.create_task(self._conclude(self._work))

    def record(self, reply: Message) -> None:
        self.steps += 1
        if self._session.parent:  # a delegate draws on the same allowance
            self._session.top.turn.steps += 1
        self.answer = "" if reply.calls else reply.text
        if reply.usage:
            self._session.count("delegate", reply.model, reply.usage)
        if self._session.options.max_cost is not None and self.usage.cost is None:
            self._session.shared(Announcer).once(
                f"The price of {reply.model} is unknown, so the cost limit cannot stop this turn.",
                "warning",
            )

    def check_limits(self) -> None:
        session = self._session
        if not (root := session.project.root).is_dir():
            raise KenError(
                f"The workspace {root} no longer exists. Restore it, or work in another folder."
            )
        if session.top.turn.steps >= session.top.max_steps:
            raise LimitError(
                f"Stopped at the limit of {counted(session.top.max_steps, 'step')}. Continue, or raise --max-steps."
            )
        limit, spent = session.options.max_cost, session.top.turn.usage.cost
        if limit is not None and spent and spent >= limit:
            raise LimitError(
                f"Stopped at the cost limit: ${spent:.4f} of ${limit:g}. Continue, or raise --max-cost."
            )

    async def deliver_steering(self) -> None:
        while self.steering:
            text = self.steering[0]
            try:
                message = await compose_message(self._session, text, ())
            except KenError as error:
                self._session.emit(Notice(str(error), "warning"))
                message = None
            if message:
                with self._session.broadcast.holding_back():
                    await self._save(message)
                    self._session.emit(Steered(text))
            del self.steering[0]

    async def _converse(self, text: str, attachments: Sequence[Attachment]) -> None:
        session = self._session
        await session.shared(Announcer).before_turn(is_command=text.startswith("/"))
        message = await compose_message(session, text, attachments)
        if message is None:  # a slash command that needs no model
            return
        session.tools = await gather_tools(session)
        session.save(
            shorten(shown_text(message) or ", ".join(attachment_names(message)), TITLE_LENGTH)
        )
        settle_setup(session)
        with session.broadcast.holding_back():
            self.number = await self._save(message)
            names = attachment_names(message)
            session.emit(
                TurnStarted(session.id, self.number, shown_text(message), session.model.name, names)
            )
        await run_loop(session)

    async def _save(self, message: Message) -> int:
        features = self._session.features
        notes = [note for feature in features for note in await feature.notes_for(message)]
        number = self._session.conversation.add(Message("user", [*notes, *message.parts])).seq
        self._session.log_mode()
        return number

    async def _wind_up(self) -> BaseException | None:
        """Every feature gets its turn, whatever fails. Returns the first failure."""
        failures = []
        for feature in self._session.features:
            try:
                await feature.end_turn()
            except Exception as error:
                failures.append(error)
        try:
            self._session.project.store.index()
        except Exception:  # the next search catches up
            log.exception("Cannot index the conversation")
        return failures[0] if failures else None

    async def _conclude(self, work: "asyncio.Task[None]") -> TurnEnded:
        await asyncio.wait([work])
        failure = None if work.cancelled() else work.exception()
        if self.number:
            late_failure = await self._wind_up()
            failure = failure or late_failure
        if self.steering:  # never delivered, so it goes back to the user
            self._session.emit(ActionRequested("prefill", "\n".join(self.steering)))
        problem = self._explained(failure) if failure else None
        outcome = "interrupted" if work.cancelled() else self._outcome(problem)
        status = _EXIT_STATUS.get(outcome, problem.exit_status if problem else 1)
        return TurnEnded(
            self._session.id,
            outcome,
            status,
            self.answer,
            str(problem or ""),
            self.steps,
            self.usage,
        )

    def _outcome(self, problem: KenError | None) -> Outcome:
        if problem:
            return "limit" if isinstance(problem, LimitError) else "failed"
        return "unverified" if self.unverified else "refused" if self.refused_unasked else "done"

    def _explained(self, error: BaseException) -> KenError:
        project = self._session.project
        if isinstance(error, KenError):
            return error
        log.error("The turn failed", exc_info=error)
        if isinstance(error, sqlite3.Error):
            return explain(error, project.settings.db_path)
        if isinstance(error, OSError):
            return KenError(describe_os_error(error, project.root))
        return KenError(f"A bug in Kenning ended the turn: {error!r}. The log has the details.")
