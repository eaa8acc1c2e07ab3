"""Events that take a few rows, and need to know nothing of the others."""

from collections.abc import Sequence

from rich.text import Text

from kenning.frontends.common import printer
from kenning.frontends.terminal.drawing import panels
from kenning.frontends.terminal.drawing.diffs import diff_rows
from kenning.frontends.terminal.drawing.inline import table
from kenning.frontends.terminal.drawing.rows import ACCENT, clip, hanging, literal, wrap
from kenning.protocol import events
from kenning.protocol.messages import PlanStep
from kenning.protocol.words import counted, shorten

RECALLED_ROWS = 3
MESSAGE_LINES = 20
MESSAGE_LINE_LENGTH = 2000
_STEPS = {
    "done": ("✓ ", "green", "dim"),
    "active": ("▸ ", ACCENT, "bold"),
    "pending": ("○ ", "dim", ""),
}
_LEVELS = {"info": ("· ", "dim"), "warning": ("▲ ", "yellow"), "error": ("✗ ", "red")}


def remark(text: str, width: int, level: str = "info") -> list[Text]:
    mark, style = _LEVELS[level]
    return hanging(Text(mark, style), literal(text, style), width)


def said(text: str, width: int) -> list[Text]:
    """The user's own message."""
    return hanging(Text("❯ ", f"bold {ACCENT}"), literal(text, "bold"), width)


def abridged(message: str) -> str:
    """Done before wrapping, which would be slow for a large paste."""
    lines = message.split("\n")
    if (hidden := len(lines) - MESSAGE_LINES) > 1:
        lines[MESSAGE_LINES - 4 : -4] = [f"… {counted(hidden, 'more line')} (ctrl-o)"]
    return "\n".join(
        line if len(line) <= MESSAGE_LINE_LENGTH else f"{line[:MESSAGE_LINE_LENGTH]}… (ctrl-o)"
        for line in lines
    )


def describe(event: events.Event, width: int) -> list[Text]:
    match event:
        case events.Notice():
            return remark(event.text, width, event.level)
        case events.TurnStarted() if event.attachments:
            return remark(f"Attached {', '.join(event.attachments)}", width)
        case events.Retrying():
            return remark(printer.describe(event), width, "warning")
        case events.Compacted():
            return remark(printer.describe(event), width)
        case events.FilesChanged():
            return _changed(event, width)
        case events.TurnEnded():
            return _ending(event, width)
        case events.Learned():
            return _learned(event, width)
    return []


def checklist(steps: Sequence[PlanStep], width: int) -> list[Text]:
    done = sum(step.status == "done" for step in steps)
    rows = []
    for step in steps:
        mark, mark_style, style = _STEPS[step.status]
        rows += hanging(Text(mark, mark_style), literal(step.text, style), width - panels.BORDER)
    end = Text(f"╰─ {done} of {len(steps)} done", "dim")
    return [*panels.top("Plan", "", width), *panels.body(rows), end]


def recalled(event: events.Recalled, width: int, *, whole: bool = False) -> list[Text]:
    more = f", and left out {event.left_out:,}" if event.left_out else ""
    rows = [Text(f"◇ Recalled {counted(len(event.items), 'item')}{more}", "magenta")]
    for item in event.items:
        warning = ("(may be outdated) " if item.outdated else "", "yellow")
        if whole:
            why = literal(f" ({item.id}, {item.scope}: {item.why})", "dim")
            rows += hanging(Text("  "), Text.assemble(warning, literal(item.text), why), width)
        else:
            text = literal(shorten(item.text, width), "dim")
            rows.append(clip(Text.assemble("  ", warning, text), width))
    if whole:
        for item in event.omitted:
            rows += hanging(Text("  "), literal(f"Left out: {item.text}", "dim"), width)
    return rows


def command_output(event: events.CommandOutput, width: int) -> list[Text]:
    rows = wrap(literal(event.text), width) if event.text else []
    if event.rows:
        cells = [[literal(cell) for cell in row] for row in event.rows]
        rows += table([literal(title) for title in event.columns], cells, width)
    return rows + diff_rows(event.diffs, width)


def _ending(event: events.TurnEnded, width: int) -> list[Text]:
    if event.error:
        return remark(event.error, width, "warning" if event.outcome == "limit" else "error")
    if event.outcome == "interrupted":
        return remark("Interrupted.", width, "warning")
    if event.outcome == "unverified":
        return remark(printer.UNVERIFIED, width, "warning")
    return []


def _learned(event: events.Learned, width: int) -> list[Text]:
    verb = "Learned" if event.stated else "Keep this?" if event.is_offer else "Observed"
    text = Text.assemble(
        (f"{verb} " if event.is_offer else f"{verb}: ", "bold magenta"), literal(event.text)
    )
    details = {
        "Replaces": event.replaces,
        "Enforced": event.guard,
        "Proposed": event.proposal,
        "Tried": event.trial,
    }
    for label, detail in details.items():
        if detail:
            text.append_text(literal(f"\n{label}: {detail}", "dim"))
    action = "enforces" if event.stated else "keeps"
    is_waiting = event.proposal or not event.stated
    keys = f"ctrl-y {action} it · ctrl-a in all projects · " if is_waiting else ""
    text.append_text(
        literal(f"\n{event.scope} · {keys}ctrl-f or /memory forget {event.id} drops it", "dim")
    )
    return hanging(Text("◆ ", "magenta"), text, width)


def _changed(event: events.FilesChanged, width: int) -> list[Text]:
    files = [path for path in event.paths if not path.endswith(".git/")]
    parts = [counted(len(files), "file")] * bool(files) + ["git"] * (files != event.paths)
    rows = remark(
        f"{' and '.join(parts)} changed · /diff last to review · /undo to take back", width
    )
    uncovered = remark(f"Undo does not cover {', '.join(event.not_covered)}", width, "warning")
    return (rows if event.paths else []) + (uncovered if event.not_covered else [])
