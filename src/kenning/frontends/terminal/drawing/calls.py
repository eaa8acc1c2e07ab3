"""Tool calls: live while they run, and a panel once they end."""

from dataclasses import dataclass, field
from typing import Any

from rich.text import Text

from kenning.frontends.terminal.drawing import panels
from kenning.frontends.terminal.drawing.page import Page
from kenning.frontends.terminal.drawing.panels import BORDER
from kenning.frontends.terminal.drawing.rows import clip
from kenning.protocol.events import ApprovalRequested, ToolProgress, ToolStarted
from kenning.protocol.messages import FileDiff, ToolResult

LIVE_CHARACTERS = 2000
SHELL_ROWS = 200  # the user ran it in order to read it


@dataclass
class _Call:
    name: str  # after its agent's, if it was delegated
    subject: str
    arguments: dict[str, Any] = field(default_factory=dict)
    output: str = ""
    has_taught: bool = False
    approved_diffs: list[FileDiff] = field(default_factory=list)


class Calls:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._running: dict[str, _Call] = {}

    @property
    def newest(self) -> str:
        return next((call.name for call in reversed(self._running.values())), "")

    def start(self, event: ToolStarted) -> None:
        name = event.name
        if parent := self._running.get(event.parent_call):
            name = f"{parent.arguments.get('agent') or parent.name} › {name}"
        self._running[event.call_id] = _Call(name, event.summary, event.arguments)

    def progress(self, event: ToolProgress) -> None:
        if call := self._running.get(event.call_id):
            call.output = (call.output + event.text)[-LIVE_CHARACTERS:]

    def note_learning(self) -> None:
        for call in self._running.values():
            call.has_taught = call.name == "knowledge"

    def propose(self, request: ApprovalRequested) -> int:
        """Leaves the panel open for the answer and the result. Returns its height."""
        width = self._page.width
        call = self._running.get(request.call_id) or _Call(request.tool, request.summary)
        call.approved_diffs = request.diffs
        rows = panels.body(panels.evidence(request, width - BORDER, call.arguments))
        self._page.open_panel(("call", request.call_id), [*panels.top(call.name, "", width), *rows])
        return len(rows)

    def finish(self, result: ToolResult) -> None:
        page, width = self._page, self._page.width
        call = self._running.pop(result.call_id, None) or _Call(result.name, result.subject)
        if result.plan or (call.has_taught and not result.is_error):  # shown in a form of its own
            return
        goes_on = page.is_open(("call", result.call_id))
        diffs_shown = goes_on and call.approved_diffs == result.diffs
        whole = panels.result_rows(result, width - BORDER, diffs_shown=diffs_shown)
        if result.diffs:
            rows = panels.folded(whole, panels.DIFF_ROWS, 0)
        else:
            room = SHELL_ROWS if result.name == "shell" else panels.OUTPUT_ROWS
            rows = panels.folded(whole, room // 3, room - room // 3)
        if rows is not whole or (result.text and not whole and not result.diffs):
            page.fold(lambda width: _whole_panel(call, result, width))
        rows = [*panels.body(rows), *panels.bottom(result, width)]
        if goes_on:
            page.extend_panel(rows, close=True)
        else:
            page.add("panel", [*panels.top(call.name, call.subject, width), *rows])

    def forget(self) -> None:
        self._running.clear()

    def live(self) -> list[Text]:
        page, width, rows = self._page, self._page.width, []
        for call_id, call in self._running.items():
            output = panels.output_rows(call.output, width - BORDER)[-panels.OUTPUT_ROWS :]
            if page.is_open(("call", call_id)):
                return panels.body(output)
            rows += [
                clip(panels.top(call.name, call.subject, width)[0], width),
                *panels.body(output),
            ]
        return [*page.gap_before("panel"), *rows] if rows else []


def _whole_panel(call: _Call, result: ToolResult, width: int) -> list[Text]:
    rows = (
        panels.result_rows(result, width - BORDER)
        if result.diffs
        else panels.output_rows(result.text, width - BORDER, "")
    )
    top = panels.top(call.name, call.subject, width)
    return [*top, *panels.body(rows), *panels.bottom(result, width)]
