"""Prints a turn as plain text: the answer to stdout, and all else to stderr."""

import shutil
import sys
from textwrap import indent

from kenning.frontends.common.details import Details
from kenning.frontends.common.plain import format_table, one_line, printable, without_controls
from kenning.protocol import events
from kenning.protocol.messages import format_plan
from kenning.protocol.tool_words import verb_for
from kenning.protocol.undo import undo_command
from kenning.protocol.words import counted, shorten

UNVERIFIED = "The turn ended with verification failing, or a rule broken."
_BAR_WIDTH = 24
_LONG_READ_TOKENS = 2000


class Printer:
    def __init__(
        self, *, streams_answer: bool, details: Details | None = None, worktree: str = ""
    ) -> None:
        """A pipe gets the final answer alone and whole, since nothing can be taken back from it."""
        self._streams, self._details = streams_answer, details
        self._worktree = worktree
        self._mid_line = False
        self._held = ""  # a reply that is the answer unless another follows it
        self._shown_tenths: dict[str, int] = {}
        self._shows_progress = False  # on the last line of the terminal

    def show(self, event: events.Event) -> None:
        match event:
            case events.TextDelta() | events.Replied() | events.ReplyDiscarded() if (
                event.parent_call
            ):
                pass
            case events.TextDelta() if self._streams:
                self._erase_progress()
                print(printable(event.text), end="", flush=True)
                self._mid_line = not event.text.endswith("\n")
            case events.ReplyDiscarded() if self._streams:
                self._note("The reply starts again.")
            case events.Replied(message=message):
                self._end_line()
                if not self._streams:
                    self._note(self._held)
                    self._note(message.text.strip() if message.calls else "")
                    self._held = "" if message.calls else message.text.rstrip()
            case events.CommandOutput():
                table = format_table(event.columns, event.rows) if event.rows else ""
                print(
                    printable(
                        "\n".join(filter(None, [event.text, table, *(d.text for d in event.diffs)]))
                    )
                )
            case events.QuestionAsked(topic="plan"):
                self._note(self._held)  # the question is about this reply
            case events.Progress():
                self._progress(event)
            case events.TurnEnded():
                self._end_line()
                if self._held:
                    print(without_controls(self._held), flush=True)
                self._note(_closing(event))
            case events.FilesChanged(not_covered=[]) if sys.stderr.isatty():
                undo = undo_command("undo", self._worktree)
                names = ("git" if path.endswith(".git/") else path for path in event.paths)
                self._note(f"Changed {shorten(', '.join(names), 200)}. `{undo}` takes it back.")
            case _:
                text = describe(event)
                self._note(f"    {text}" if text and event.parent_call else text)
        if self._details:
            self._note(indent(self._details.of(event), "  | "))

    def _note(self, text: str) -> None:
        if text:
            self._end_line()
            print(printable(text), file=sys.stderr, flush=True)

    def _end_line(self) -> None:
        self._erase_progress()
        if self._mid_line:
            print(flush=True)
            self._mid_line = False

    def _progress(self, event: events.Progress) -> None:
        share = min(event.done / event.total, 1) if event.total else 0
        bar = f"[{'#' * round(share * _BAR_WIDTH):{_BAR_WIDTH}}]" if event.total else ""
        line = " ".join(filter(None, [one_line(event.label), bar, event.figures]))
        if not sys.stderr.isatty():
            # A log gets every tenth, and of the model's pace only a long wait.
            is_passing = event.unit == "tokens" and event.total < _LONG_READ_TOKENS
            is_passing |= event.finished and not event.total
            if not is_passing and self._shown_tenths.get(event.label) != int(share * 10):
                self._shown_tenths[event.label] = int(share * 10)
                self._note(line)
        elif event.finished and event.total:
            self._note(line)
        elif not self._mid_line:
            self._erase_progress()
            if not event.finished:
                width = shutil.get_terminal_size().columns - 1
                print(line[:width], end="", file=sys.stderr, flush=True)
                self._shows_progress = True

    def _erase_progress(self) -> None:
        if self._shows_progress:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
            self._shows_progress = False


def describe(event: events.Event) -> str:
    """A line or so about an event, or nothing if it is not worth one."""
    match event:
        case events.ToolStarted():
            name = verb_for(event.name) if sys.stderr.isatty() else event.name  # a log is searched
            return f"· {one_line(name)} {shorten(event.summary, 160)}".rstrip()
        case events.ToolFinished(result=result) if result.is_error or result.diffs:
            return f"  {shorten(result.summary, 300)}"
        case events.PlanUpdated():
            return format_plan(event.steps)
        case events.Notice():
            return event.text
        case events.Retrying():
            return f"{event.reason.rstrip('.')}. Retrying in {event.delay:.3g} s (attempt {event.attempt})."
        case events.Compacted():
            return (
                f"Context {event.method}: {event.tokens_before:,} to {event.tokens_after:,} tokens."
            )
        case events.Verified():
            return f"Verification {'passed' if event.passed else 'failed'}: {event.command}"
        case events.Recalled() if event.items:
            return f"Recalled {counted(len(event.items), 'item')}."
        case events.Learned():
            return _learned(event)
        case events.FilesChanged() if event.not_covered:
            return f"Undo does not cover: {', '.join(event.not_covered)}"
    return ""


def _learned(event: events.Learned) -> str:
    if event.is_offer:
        return f"Keep this as a rule? {event.text} (ken memory review {event.id} --confirm)"
    verb = "Learned" if event.stated else "Observed"
    details = {
        "replaces": event.replaces,
        "enforced": event.guard,
        "waits for `ken memory review`": event.proposal,
        "tried": event.trial,
    }
    lines = [f"{verb}: {event.text} (to drop it: ken memory forget {event.id})"]
    return "\n  ".join(lines + [f"{name}: {text}" for name, text in details.items() if text])


def _closing(ended: events.TurnEnded) -> str:
    if ended.outcome == "interrupted":
        return "Interrupted."
    if ended.outcome == "unverified":
        return UNVERIFIED
    if not (ended.steps and sys.stderr.isatty()):
        return ""
    tokens = counted(ended.usage.input_tokens + ended.usage.output_tokens, "token")
    cost = f", ${ended.usage.cost:.4f}" if ended.usage.cost else ""
    return f"[session {ended.session_id}: {counted(ended.steps, 'step')}, {tokens}{cost}]"
