"""Kenning's events as ACP's session updates."""

from collections.abc import Sequence

from acp import schema

from kenning.app.session import Session
from kenning.frontends.acp.calls import Calls
from kenning.frontends.acp.content import block, quoted
from kenning.frontends.common.plain import format_table
from kenning.frontends.common.printer import describe
from kenning.protocol import events
from kenning.protocol.words import fenced

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.ConfigOptionUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
)

_STEPS: dict[str, schema.PlanEntryStatus] = {
    "pending": "pending",
    "active": "in_progress",
    "done": "completed",
}


class Translator:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.calls = Calls(session.root)

    def replayed(self, event: events.Event) -> Sequence[Update]:
        if isinstance(event, events.TurnStarted):
            text = "\n".join([event.text, *(f"Attached: {name}" for name in event.attachments)])
            return [schema.UserMessageChunk(content=block(text))]
        if isinstance(event, events.Steered):
            return [schema.UserMessageChunk(content=block(event.text))]
        if isinstance(event, events.Replied) and not event.parent_call:
            return [*_thought(event.message.reasoning), *_said(event.message.text)]
        return self.live(event)

    def live(self, event: events.Event) -> Sequence[Update]:
        match event:
            case events.ToolStarted():
                return self.calls.start(event)
            case events.ToolProgress():
                return self.calls.add_output(event)
            case events.ToolFinished():
                return self.calls.finish(event)
            case events.ApprovalRequested() | events.QuestionAsked():
                return self.calls.start_question(event)
            case events.Answered():
                return self.calls.finish_question(event)
            case events.Progress():
                return self.calls.show_progress(event)
            case events.Notice() | events.Learned():
                return _said(quoted(describe(event)))
        # Of a delegated agent, only the work shows. Its report is the result of the call.
        return [] if event.parent_call else self._own(event)

    def _own(self, event: events.Event) -> Sequence[Update]:
        match event:
            case events.TextDelta():
                return _said(event.text)
            case events.ReasoningDelta():
                return _thought(event.text)
            case events.ReplyDiscarded():
                return _said(quoted("The reply starts again."))
            case events.Replied():
                cost = self._session.status().usage.cost
                spent = None if cost is None else schema.Cost(amount=cost, currency="USD")
                used, size = event.context_tokens, event.context_window
                return [schema.UsageUpdate(used=used, size=size, cost=spent)]
            case events.PlanUpdated():
                entries = [
                    schema.PlanEntry(content=s.text, priority="medium", status=_STEPS[s.status])
                    for s in event.steps
                ]
                return [schema.AgentPlanUpdate(entries=entries)]
            case events.Recalled():
                return _thought("".join(quoted(f"Recalled: {item.text}") for item in event.items))
            case events.CommandOutput():
                table = format_table(event.columns, event.rows) if event.rows else ""
                parts = [fenced(text) for text in (event.text, table) if text]
                parts += [fenced(diff.text, "diff") for diff in event.diffs]
                return _said("".join(f"\n{part}\n" for part in parts))
            case events.ActionRequested():
                return _said(quoted(_instead(event)))
            case events.TurnEnded():
                limit = event.error if event.outcome == "limit" else ""
                return [*self.calls.end_progress(), *_said(quoted(limit))]
        return _said(quoted(describe(event)))


def _said(text: str) -> list[Update]:
    return [schema.AgentMessageChunk(content=block(text))] if text else []


def _thought(text: str) -> list[Update]:
    return [schema.AgentThoughtChunk(content=block(text))] if text else []


def _instead(event: events.ActionRequested) -> str:
    match event.action:
        case "reload":
            return "The conversation was rewound. Reopen this thread to see it as it is now."
        case "prefill":
            return f"To send again: {event.value}"
        case "open_session" if event.value:
            return f"Open the conversation {event.value} from the editor's history."
        case "open_session" | "clear":
            return "To start afresh, open a new thread in the editor."
    return "Use the editor's own controls for this."
