"""The message that is being typed: its history, its completions and its pastes."""

import asyncio
import os
import re
import shlex
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import suppress

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import History
from rich.text import Text

from kenning.app.session import Session
from kenning.frontends.terminal.drawing.rows import ACCENT, clip, literal
from kenning.protocol.messages import is_image
from kenning.protocol.words import counted

# A longer paste stands in the draft as a label.
PASTE_LINES = 12
PASTE_CHARACTERS = 2000
LISTED_COMPLETIONS = 8

_LABEL = re.compile(r"\[paste #\d+: [\d,]+ lines?\]")


class Draft:
    def __init__(self) -> None:
        self._completer = _Completer(self._complete_again)
        self._pastes: dict[str, str] = {}  # by label
        self._labels: dict[str, str] = {}
        self._stored: set[str] = set()
        self.buffer = Buffer(
            completer=self._completer,
            complete_while_typing=Condition(lambda: _may_complete(self.buffer.document)),
            history=_History([]),
            tempfile_suffix=".md",
        )

    def attach(self, session: Session) -> None:
        """Reads the history again, and drops from it what is no longer stored."""
        self._completer.session = session
        stored = session.project.conversations.earlier_inputs()
        gone, self._stored = self._stored.difference(stored), set(stored)
        before = self.buffer.history.get_strings()[::-1]
        kept = [entry for entry in before if self._expanded(entry).strip() not in gone]
        entries = list(dict.fromkeys([*kept, *map(self._labelled, stored)]))
        if entries != list(dict.fromkeys(before)):
            self.buffer.history = _History(entries)
            self.buffer.reset(self.buffer.document)

    def take(self) -> str:
        """Empties the draft into the history, and returns it with its pastes in full."""
        typed = self.buffer.text
        self.buffer.reset(append_to_history=True)
        text = self._expanded(typed).rstrip()
        # A paste that the user cannot see must not turn out to be a command to run.
        return f" {text}" if text.startswith("!") and not typed.startswith("!") else text

    def paste(self, text: str) -> None:
        if not self.buffer.text.startswith("!") and (image := _dropped_image(text)):
            text = f'{(" " if self.buffer.text else "")}@"{image}" '
        self.buffer.insert_text(self._labelled(re.sub("\r\n?", "\n", text)), fire_event=False)

    def prefill(self, text: str) -> None:
        self.buffer.document = Document(
            "\n".join(filter(None, [self._labelled(text), self.buffer.text]))
        )

    def open_in_editor(self) -> None:
        self.buffer.document = Document(self._expanded(self.buffer.text))
        self.buffer.open_in_editor()

    def accept_completion(self) -> None:
        state = self.buffer.complete_state
        if not (state and state.completions):
            self.buffer.start_completion(select_first=True)
            return
        completion = state.current_completion or state.completions[0]
        self.buffer.apply_completion(completion)
        self.buffer.insert_text("" if completion.text.endswith(("/", '/"')) else " ")

    def completion_rows(self, width: int) -> list[Text]:
        if (state := self.buffer.complete_state) is None:
            return []
        first = max((state.complete_index or 0) - LISTED_COMPLETIONS + 1, 0)
        listed = state.completions[first : first + LISTED_COMPLETIONS]
        column = max((len(item.text) for item in listed), default=0) + 2
        rows = []
        for item in listed:
            mark, style = (
                ("› ", f"bold {ACCENT}") if item is state.current_completion else ("  ", "")
            )
            name = item.text if len(item.text) < width - 2 else f"…{item.text[4 - width :]}"
            about = literal(item.display_meta_text, "dim")
            row = Text.assemble(literal(mark + name.ljust(column if about else 0), style), about)
            rows.append(clip(row, width))
        if hidden := len(state.completions) - first - len(listed):
            rows.append(Text(f"  … {hidden} more", "dim"))
        return rows

    def _complete_again(self, completed: Document) -> None:
        """The text may have changed while the workspace was being searched."""
        if self.buffer.text != completed.text and _may_complete(self.buffer.document):
            self.buffer.start_completion()

    def _labelled(self, text: str) -> str:
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= PASTE_LINES and len(text) <= PASTE_CHARACTERS:
            return text
        label = f"[paste #{len(self._labels) + 1}: {counted(lines, 'line')}]"
        label = self._labels.setdefault(text, label)
        self._pastes[label] = text
        return label

    def _expanded(self, text: str) -> str:
        return _LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), text)


def _dropped_image(pasted: str) -> str:
    """A terminal pastes the quoted path of a file that is dropped on it."""
    with suppress(ValueError):
        [path] = shlex.split(pasted[:PASTE_CHARACTERS])
        if os.path.isabs(path) and is_image(path) and os.path.isfile(path):
            return path
    return ""


class _History(History):
    """Stores nothing: messages are in the conversations, and commands last until exit."""

    def __init__(self, newest_first: list[str]) -> None:
        super().__init__()
        self._loaded, self._loaded_strings = True, newest_first

    def load_history_strings(self) -> Iterable[str]:
        return ()

    def store_string(self, string: str) -> None:
        pass


def _may_complete(document: Document) -> bool:
    typed = document.text_before_cursor
    return not typed.startswith("!") and ("@" in typed or typed.startswith("/"))


class _Completer(Completer):
    def __init__(self, when_done: Callable[[Document], None]) -> None:
        self.session: Session | None = None
        self._when_done = when_done

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        for found in self.session.complete(typed) if self.session else ():
            yield Completion(found.text, found.start - len(typed), display_meta=found.description)

    async def get_completions_async(
        self, document: Document, event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        found = await asyncio.to_thread(list, self.get_completions(document, event))
        asyncio.get_running_loop().call_soon(self._when_done, document)
        for completion in found:
            yield completion
