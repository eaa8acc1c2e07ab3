"""Runs extraction in the gaps between turns."""

import asyncio
import logging
import time
from contextlib import ExitStack

from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.pending import open_sentences
from kenning.features.memory.storage import queue
from kenning.features.memory.storage.view import View
from kenning.models.model import Model
from kenning.models.request import Request
from kenning.protocol.events import Event, TextDelta
from kenning.protocol.knowledge import Added
from kenning.protocol.messages import Message, Text
from kenning.store.folders import locked
from kenning.store.words import short_hash

MAX_ATTEMPTS = 3
PARTING_SECONDS = 1.0
LONG_TURN_SECONDS = 3.0
TIMEOUT_SECONDS = 300
MAX_PROMPT_CHARACTERS = 16_000

log = logging.getLogger(__name__)


class Extractor:
    def __init__(self, memory: SessionMemory) -> None:
        self._memory, self._context = memory, memory.context
        self._place = memory.knowledge.place
        self._task: asyncio.Task[None] | None = None
        self._watching = ExitStack()
        self._has_backlog = True  # as far as is known
        self._turn_began = 0.0

    @property
    def _every(self) -> int:
        """0 is never, as in a run that a model's command started: its prompt is not the user's."""
        return (
            0
            if self._context.caller.is_model
            else self._context.settings.config.memory.extract_every
        )

    async def begin_turn(self) -> None:
        await self._stop()
        context, self._turn_began = self._context, time.monotonic()
        standing = (
            e.seq for e in reversed(context.conversation.entries) if isinstance(e.entry, Message)
        )
        queue.drop_rewound(self._place, context.id, next(standing, 0))
        self._watching.close()
        if self._every:
            self._watching.callback(context.broadcast.subscribe(self._watch))

    def enqueue(self, number: int) -> None:
        context = self._context
        if self._every:
            queue.push(self._place, self._memory.provider, context.id, number, context.agent.name)

    def end_turn(self) -> None:
        self._watching.close()
        last = self._context.conversation.so_far[-1]
        # After an interrupt or a failed request, the user wants no more of the model just now.
        if self._every and last.role == "assistant" and last.stop != "interrupted":
            self._start(before=None)

    async def close(self) -> None:
        self._watching.close()
        if self._task:
            await asyncio.wait([self._task], timeout=PARTING_SECONDS)
        await self._stop(count_it=True)

    def _watch(self, event: Event) -> None:
        context = self._context
        if event.parent_call:
            return
        if (
            self._has_backlog
            and isinstance(event, TextDelta)
            and time.monotonic() - self._turn_began >= LONG_TURN_SECONDS
        ):
            # A vendor serves two requests at once, so what earlier runs left need not wait for
            # the end of a long turn. Any other server may have one slot, and one cached prompt.
            self._has_backlog = False
            provider = context.model.endpoint.provider
            if provider.models and not provider.on_this_machine:
                self._start(before=context.turn.number)

    def _start(self, before: int | None) -> None:
        self._task = asyncio.create_task(self._run(self._task, before))

    async def _stop(self, *, count_it: bool = False) -> None:
        if self._task and not self._task.done():
            self._task.cancel("parting" if count_it else "yielding")
            await asyncio.wait([self._task])
        self._task = None

    async def _run(self, earlier: "asyncio.Task[None] | None", before: int | None) -> None:
        try:
            if earlier:
                await earlier
            if self._due(before):
                with locked(f"extraction-{short_hash(self._place.project)}", wait=False):
                    while entries := self._due(before):
                        await self._extract(entries)
        except BlockingIOError:
            log.debug("Another session is extracting")
        except Exception:
            log.warning("Extraction failed, and its messages still wait", exc_info=True)

    def _due(self, before: int | None) -> list[queue.Waiting]:
        """`before` leaves out this session's messages from that one on."""
        context = self._context
        entries = [
            entry
            for entry in queue.waiting(self._place, self._memory.provider)
            if before is None or entry.session != context.id or entry.message < before
        ]
        # A correction that the model has stored with the tool needs no request of its own.
        is_due = len(entries) >= self._every or any(
            entry.urgent and open_sentences(self._place, entry) for entry in entries
        )
        return entries if is_due else []

    async def _extract(self, entries: list[queue.Waiting]) -> None:
        from kenning.features.memory import extraction

        view = View(self._place, entries[0].agent, ())
        model = self._context.models.at_tier("fast")
        if hopeless := [e for e in entries if e.attempts >= MAX_ATTEMPTS or model.is_tiny]:
            self._announce(extraction.give_up(view, hopeless))
            return
        room = min(model.window * 3 // 2, MAX_PROMPT_CHARACTERS)
        prompt, taken = await asyncio.to_thread(extraction.prompt, view, entries, room)
        request = Request(
            system=extraction.SYSTEM,
            messages=[Message("user", [Text(prompt, "context")])],
            schema=extraction.schema(
                view.tag_names(), bounded=model.endpoint.provider.on_this_machine
            ),
            max_tokens=min(2048, model.window // 4),
        )
        answer = await self._ask(model, request, taken)
        self._announce(extraction.store(view, taken, extraction.parse(answer), wary=model.is_small))

    async def _ask(self, model: Model, request: Request, entries: list[queue.Waiting]) -> str:
        queue.count_attempt(self._place, entries, 1)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                reply = await model.complete(request, lambda _: None, retries=0)
        except asyncio.CancelledError as cancelled:
            if cancelled.args == ("yielding",):
                queue.count_attempt(self._place, entries, -1)
            raise
        self._context.spend("extraction", model.name, reply.usage)
        if reply.stop == "length":
            raise ValueError("The answer was cut off")
        return reply.text

    def _announce(self, learned: list[Added]) -> None:
        for added in learned:
            if not added.merged or added.replaced or added.item.proposed_guards:
                self._memory.announce(added.item, added.replaced)
