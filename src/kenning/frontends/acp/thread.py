"""One conversation, as an editor's thread."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Literal

from acp import Client, RequestError, schema

from kenning.app.models import ModelOption
from kenning.app.session import Session
from kenning.frontends.acp.calls import permission_options
from kenning.frontends.acp.pickers import Pickers
from kenning.frontends.acp.updates import Translator, Update
from kenning.protocol import events
from kenning.protocol.errors import KenError
from kenning.protocol.messages import Attachment

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]

log = logging.getLogger(__name__)


class Thread:
    def __init__(
        self, client: Client, session: Session, models: Sequence[ModelOption], *, has_forms: bool
    ) -> None:
        self._has_forms = has_forms  # so the editor can take free text
        self.id, self.session = session.id, session
        self.pickers = Pickers(session, models)
        self._client = client
        self._translator = Translator(session)
        self._asking: dict[str, asyncio.Task[None]] = {}
        # One queue keeps the order of events, those between turns too.
        self._events: asyncio.Queue[events.Event] = asyncio.Queue()
        self._relaying = asyncio.create_task(self._relay())
        session.subscribe(self._events.put_nowait)

    def announce(self) -> None:
        self._events.put_nowait(events.StateChanged())

    async def replay(self) -> None:
        for event in self.session.history():
            await self._send(self._translator.replayed(event))

    async def prompt(self, text: str, attachments: Sequence[Attachment]) -> StopReason:
        stop = None
        async for event in self.session.send(text, attachments):
            if isinstance(event, events.Replied) and not event.parent_call:
                stop = event.message.stop
        assert isinstance(event, events.TurnEnded)
        await self._events.join()  # every update comes before the response
        if event.outcome == "failed":
            raise KenError(event.error)
        if event.outcome == "limit":
            return "max_tokens" if stop == "length" else "max_turn_requests"
        return "cancelled" if event.outcome == "interrupted" else "end_turn"

    async def close(self) -> None:
        await self.session.close()
        await self._events.join()
        self._relaying.cancel()

    async def _relay(self) -> None:
        while True:
            event = await self._events.get()
            try:
                await self._show(event)
            except ConnectionError:
                self.session.interrupt()
            except Exception:
                log.exception("The editor was not shown a %s", type(event).__name__)
                if isinstance(event, events.Question):
                    self.session.answer(event.id, "no")
            finally:
                self._events.task_done()

    async def _show(self, event: events.Event) -> None:
        await self._send(self._translator.live(event))
        match event:
            case events.ApprovalRequested() | events.QuestionAsked():
                call = self._translator.calls.subject_of(event)
                self._asking[event.id] = asyncio.create_task(self._ask(event, call))
            case events.Answered() if event.id in self._asking:
                self._asking.pop(event.id).cancel()
            case events.StateChanged() | events.TurnEnded():
                await self._send(self.pickers.changes())

    async def _ask(self, question: events.Question, call: schema.ToolCallUpdate) -> None:
        """Whatever is not a valid answer declines."""
        options, choice = permission_options(question), "no"
        try:
            if self._has_forms and getattr(question, "topic", "") == "ask":
                assert isinstance(question, events.QuestionAsked)
                self.session.answer(question.id, await self._ask_by_form(question) or "no")
                return
            response = await self._client.request_permission(self.id, call, options)
            if not isinstance(response.outcome, schema.AllowedOutcome):
                self.session.interrupt()
                return
            if response.outcome.option_id in (option.option_id for option in options):
                choice = response.outcome.option_id
        except (RequestError, ConnectionError, ValueError) as error:
            log.warning("The editor did not answer a permission request: %s", error)
        self.session.answer(question.id, choice)

    async def _ask_by_form(self, question: events.QuestionAsked) -> str:
        text = schema.ElicitationStringPropertySchema
        labels = [choice.label for choice in question.choices]
        fields = {"choice": text(type="string", title="Choose", enum=labels)} if labels else {}
        fields["answer"] = text(type="string", title="Or say more" if labels else "Answer")
        form = schema.ElicitationFormSessionMode(
            session_id=self.id, requested_schema=schema.ElicitationSchema(properties={**fields})
        )
        response = await self._client.create_elicitation(question.text, form)
        given = getattr(response, "content", None) or {}
        values = (getattr(given.get(name), "root", given.get(name)) for name in fields)
        return " ".join(str(value) for value in values if value)

    async def _send(self, updates: Sequence[Update]) -> None:
        for update in updates:
            await self._client.session_update(self.id, update)
