"""A session's events as rows: finished ones go to the page, and the rest is drawn live."""

import time
from typing import TYPE_CHECKING

from rich.text import Text

from kenning.app.session import Session
from kenning.frontends.terminal.drawing import panels, remarks, status
from kenning.frontends.terminal.drawing.calls import Calls
from kenning.frontends.terminal.drawing.page import Page
from kenning.frontends.terminal.drawing.rows import hanging, literal, wrap
from kenning.protocol import events
from kenning.protocol.messages import ToolResult
from kenning.protocol.words import counted

if TYPE_CHECKING:
    from kenning.frontends.terminal.drawing.markdown import MarkdownStream

THOUGHT_ROWS = 2
REPLAYED_TURNS = 20


class Feed:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._calls = Calls(page)
        self._reply: MarkdownStream | None = None
        self._replies = 0
        self._thoughts: list[str] = []
        self._thinking_since = 0.0
        self._streamed = False
        self._progress: dict[str, events.Progress] = {}
        self._retry_at = 0.0
        self._step = ""

    def open(self, session: Session) -> None:
        """Shows the banner, and the end of what has been said."""
        state, width = session.status(), self._page.width
        self._page.add(f"banner {session.id}", status.banner(state, width))
        if state.model_problem:
            self.show(events.Notice(state.model_problem, "warning"))
        past = list(session.history())
        starts = [i for i, event in enumerate(past) if isinstance(event, events.TurnStarted)]
        if (hidden := len(starts) - REPLAYED_TURNS) > 0:
            text = f"{counted(hidden, 'earlier turn')} not shown: ken session show {session.id}"
            past = [events.Notice(text), *past[starts[hidden] :]]
        for event in past:
            if isinstance(event, events.TurnStarted) and event.text:
                self.say(event.text)
            self.show(event)
        self._step = ""
        if session.is_saved:
            title = session.project.conversations.find(session.id).title
            self.show(events.Notice(f"You are in session {session.id}: {title}"))

    def say(self, text: str) -> None:
        """Shows a message of the user's."""
        self._end_reply()
        if (brief := remarks.abridged(text)) != text:
            self._page.fold(lambda width: remarks.said(text, width))
        self._replies += 1
        self._page.add(f"message {self._replies}", remarks.said(brief, self._page.width))

    def show(self, event: events.Event) -> None:
        page, width = self._page, self._page.width
        match event:
            case (
                events.TextDelta()
                | events.ReasoningDelta()
                | events.ReplyDiscarded()
                | events.Replied()
            ):
                if not event.parent_call:
                    self._show_reply(event)
            case events.ToolStarted():
                self._calls.start(event)
            case events.ToolProgress():
                self._calls.progress(event)
            case events.ToolFinished():
                self._calls.finish(event.result)
            case events.PlanUpdated() if not event.parent_call:
                self._step = next((s.text for s in event.steps if s.status == "active"), "")
                page.add("panel", remarks.checklist(event.steps, width))
            case events.Verified():
                summary = "passed" if event.passed else "failed"
                output = "" if event.passed else event.output
                self._calls.finish(
                    ToolResult(
                        "",
                        "verify",
                        output,
                        not event.passed,
                        subject=event.command,
                        summary=summary,
                    )
                )
            case events.Steered():
                self.say(event.text)
            case events.Recalled() if event.items and not event.parent_call:
                rows = remarks.recalled(event, width)
                page.add("remark", panels.folded(rows, remarks.RECALLED_ROWS + 1, 0))
                page.fold(lambda width: remarks.recalled(event, width, whole=True))
            case events.Progress() if event.finished:
                if self._progress.pop(event.label, event).total and event.unit != "tokens":
                    page.add("remark", remarks.remark(f"{event.label}: done.", width))
            case events.Progress():
                self._progress[event.label] = event
            case events.CommandOutput():
                page.add("output", remarks.command_output(event, width))
            case events.TurnEnded():
                self._end_reply()
                self._calls.forget()
                self._progress, self._retry_at, self._step = {}, 0, ""
            case events.Retrying():
                self._retry_at = time.monotonic() + event.delay
            case events.Learned():
                self._calls.note_learning()
        page.add("remark", remarks.describe(event, width))

    def pose(self, question: events.Question) -> int:
        """Prints what a question is about, and returns how many rows that took."""
        if isinstance(question, events.ApprovalRequested):
            return self._calls.propose(question)
        width = self._page.width
        if rows := panels.body(panels.evidence(question, width - panels.BORDER, {})):
            title = "rule" if question.topic == "guard" else question.topic
            self._page.open_panel(question.id, [*panels.top(title, "", width), *rows])
        return len(rows)

    def record(self, question: events.Question, answer: events.Answer) -> None:
        page = self._page
        label = next((c.label for c in question.choices if c.value == answer.choice), "No")
        if isinstance(question, events.ApprovalRequested):
            self._calls.record(question, answer, label)
        elif question.topic not in ("pick", "ask"):  # the call's panel shows that answer
            text = literal(f"{question.text} {label}. {answer.reason}".strip(), "dim")
            if page.is_open(question.id):
                page.extend_panel(hanging(Text("╰─ ", "dim"), text, page.width), close=True)
            else:
                page.add("remark", remarks.remark(text.plain, page.width))

    def live(self) -> list[Text]:
        width, rows = self._page.width, self._calls.live()
        if self._reply and (preview := self._reply.preview(width)):
            rows += [*self._page.gap_before(f"reply {self._replies}"), *preview]
        if thought := " ".join("".join(self._thoughts[-100:])[-4 * width :].split()):
            rows += [Text(), *wrap(literal(thought, "dim italic"), width)[-THOUGHT_ROWS:]]
        for event in self._progress.values():
            rows += [Text(), *status.progress_bar(event, width)] if event.total else []
        return rows

    @property
    def activity(self) -> str:
        if (wait := self._retry_at - time.monotonic()) > 0:
            return f"Retrying in {wait:.0f}s"
        endless = (event for event in self._progress.values() if not event.total)
        slow = next((f"{event.label} {event.figures}".strip() for event in endless), "")
        running = "Running command" if self._calls.newest in ("command", "shell") else ""
        return slow or self._step or running or ("Thinking" if self._thoughts else "Working")

    def _show_reply(self, event: events.Event) -> None:
        match event:
            case events.ReasoningDelta():
                self._thinking_since = self._thinking_since or time.monotonic()
                self._thoughts.append(event.text)
                self._streamed = True
            case events.TextDelta():
                self._write(event.text)
                self._streamed = True
            case events.ReplyDiscarded():
                was_written, self._reply, self._thoughts = self._reply, None, []
                if was_written:
                    text = "That reply broke off and is void. It starts again."
                    self._page.add("remark", remarks.remark(text, self._page.width, "warning"))
                self._end_reply()
            case events.Replied(message=message):
                if not self._streamed:
                    self._thoughts = [message.reasoning]
                if self._reply is None:
                    self._write(message.text)
                self._end_reply()

    def _write(self, text: str) -> None:
        self._end_thought()
        if self._reply is None and text:
            # Markdown and Pygments are not needed before the first reply.
            from kenning.frontends.terminal.drawing.markdown import MarkdownStream

            self._reply, self._replies = MarkdownStream(), self._replies + 1
        if self._reply:
            self._page.add(f"reply {self._replies}", self._reply.feed(text, self._page.width))

    def _end_reply(self) -> None:
        self._end_thought()
        if self._reply:
            self._page.add(f"reply {self._replies}", self._reply.finish(self._page.width))
        self._reply, self._streamed = None, False

    def _end_thought(self) -> None:
        if thought := "".join(self._thoughts).strip():
            seconds = time.monotonic() - self._thinking_since if self._thinking_since else 0
            took = f" for {status.duration(seconds)}" if seconds >= 1 else ""
            self._page.add("remark", [Text(f"∴ Thought{took} (ctrl-o)", "dim italic")])
            self._page.fold(
                lambda width: hanging(Text("∴ ", "dim"), literal(thought, "italic"), width)
            )
        self._thoughts, self._thinking_since = [], 0
