"""Tool calls, questions and slow work, all of which ACP shows as tool calls."""

import re
from pathlib import Path
from typing import Any

from acp import schema

from kenning.frontends.acp.content import diff_content, text_content
from kenning.frontends.common.approval_words import title_of
from kenning.frontends.common.plain import one_line
from kenning.protocol import events
from kenning.protocol.tool_words import verb_for

Updates = list[schema.ToolCallStart | schema.ToolCallProgress]

LIVE_OUTPUT_CHARACTERS = 4000
_RANGE = re.compile(r":[0-9]+(-[0-9]*)?$")  # of lines, after a path
_KINDS: dict[str, schema.ToolKind] = {
    "list_files": "search",
    "search_files": "search",
    "symbols": "search",
    "read_files": "read",
    "edit_files": "edit",
    "write_files": "edit",
    "make_directory": "edit",
    "delete_files": "delete",
    "command": "execute",
    "job": "execute",
    "web_fetch": "fetch",
    "plan": "think",
    "knowledge": "think",
    "delegate": "think",
}
_OPTIONS: dict[str, schema.PermissionOptionKind] = {
    "always": "allow_always",
    "all_edits": "allow_always",
    "no": "reject_once",
    "never": "reject_always",
}


def permission_options(question: events.Question) -> list[schema.PermissionOption]:
    labels = {choice.value: choice.label for choice in question.choices}
    is_open = isinstance(question, events.QuestionAsked) and question.topic == "ask"
    labels.setdefault("no", "Answer in a message" if is_open else "Cancel")
    return [
        schema.PermissionOption(option_id=value, name=label, kind=_OPTIONS.get(value, "allow_once"))
        for value, label in labels.items()
    ]


class Calls:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._started = 0
        # A provider may reuse a call's id, so each gets its own. By parent call and id.
        self._running: dict[tuple[str, str], schema.ToolCallStart] = {}
        self._asked: dict[str, schema.ToolCallStart] = {}  # by question
        self._output: dict[str, str] = {}
        self._progress: dict[str, schema.ToolCallStart] = {}

    def start(self, event: events.ToolStarted) -> Updates:
        kind = _KINDS.get(event.name, "other")
        verb = "" if event.name == "command" else verb_for(event.name)
        paths = _paths(event.arguments) if kind in ("read", "edit", "delete") else []
        call = self._running[event.parent_call, event.call_id] = self._new(
            f"{verb} {event.summary}".strip() or event.name,
            kind,
            status="in_progress",
            raw_input=event.arguments,
            locations=[schema.ToolCallLocation(path=str(self._root / path)) for path in paths],
        )
        return [call]

    def add_output(self, event: events.ToolProgress) -> Updates:
        if not (call := self._running.get((event.parent_call, event.call_id))):
            return []
        key = call.tool_call_id
        self._output[key] = (self._output.get(key, "") + event.text)[-LIVE_OUTPUT_CHARACTERS:]
        return _change(call, content=text_content(self._output[key]))

    def finish(self, event: events.ToolFinished) -> Updates:
        result = event.result
        if not (call := self._running.pop((event.parent_call, result.call_id), None)):
            return []  # an interrupt came before it started
        self._output.pop(call.tool_call_id, None)
        content = diff_content(self._root, result.diffs) or text_content(result.text)
        return _change(call, status="failed" if result.is_error else "completed", content=content)

    def start_question(self, question: events.Question) -> Updates:
        """ACP asks only about tool calls, so any other question is shown as one."""
        if isinstance(question, events.QuestionAsked):
            kind: schema.ToolKind = "switch_mode" if question.topic == "plan" else "other"
            call = self._new(question.text, kind, status="pending")
        elif running := self._running.get((question.parent_call, question.call_id)):
            self._asked[question.id] = running
            return _change(running, status="pending")
        else:
            call = self._new(title_of(question), "other", status="pending")
        self._asked[question.id] = call
        return [call]

    def subject_of(self, question: events.Question) -> schema.ToolCallUpdate:
        if isinstance(question, events.ApprovalRequested):
            rules = f"Always or never saves: {', '.join(question.rules)}" if question.rules else ""
            lines = [question.command or question.summary, question.reason, rules]
        else:
            lines = [question.detail]
        shown = {"tool_call_id", "title", "kind", "raw_input", "locations"}
        return schema.ToolCallUpdate(
            **self._asked[question.id].model_dump(include=shown),
            status="pending",
            content=[*diff_content(self._root, question.diffs), *text_content("\n".join(lines))],
        )

    def finish_question(self, event: events.Answered) -> Updates:
        call = self._asked.pop(event.id)
        if event.choice in ("", "no", "never"):
            return _change(call, status="failed")
        return _change(
            call, status="in_progress" if call in self._running.values() else "completed"
        )

    def show_progress(self, event: events.Progress) -> Updates:
        is_bare = event.finished and not event.total
        title = event.label if is_bare else f"{event.label} {event.figures}".strip()
        status = "completed" if event.finished else "in_progress"
        known = self._progress.pop(event.label, None)
        call = known or self._new(title, "other", status=status)
        if not event.finished:
            self._progress[event.label] = call
        return _change(call, title=title, status=status) if known else [call]

    def end_progress(self) -> Updates:
        left, self._progress = self._progress.values(), {}
        return [update for call in left for update in _change(call, status="failed")]

    def _new(self, title: str, kind: schema.ToolKind, **more: Any) -> schema.ToolCallStart:
        self._started += 1
        return schema.ToolCallStart(
            tool_call_id=f"call-{self._started}", title=one_line(title), kind=kind, **more
        )


def _change(call: schema.ToolCallStart, **fields: Any) -> Updates:
    return [schema.ToolCallProgress(tool_call_id=call.tool_call_id, **fields)]


def _paths(arguments: dict[str, Any]) -> list[str]:
    """The model's arguments may be of any shape."""
    listed = arguments.get("paths") or arguments.get("files") or [arguments]
    entries = listed if isinstance(listed, list) else [listed]
    paths = (entry.get("path") if isinstance(entry, dict) else entry for entry in entries)
    return list(dict.fromkeys(_RANGE.sub("", path) for path in paths if isinstance(path, str)))
