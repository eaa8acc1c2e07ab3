"""What each key does. The rest are prompt_toolkit's Emacs or vi keys."""

import time
from typing import Protocol

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import (
    Condition,
    has_focus,
    has_selection,
    is_searching,
    vi_mode,
    vi_navigation_mode,
)
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import Keys

from kenning.frontends.terminal.draft import Draft
from kenning.frontends.terminal.menu import Menu
from kenning.frontends.terminal.screen import Screen

HELP = {
    "enter": "send, or steer a running turn",
    "shift-enter": "new line (or ctrl-j, \\ enter, alt-enter)",
    "esc": "interrupt. Twice on an empty prompt, rewind",
    "shift-tab": "next mode",
    "tab": "complete a /command or @path",
    "↑ ctrl-r": "history, and search in it",
    "ctrl-v": "attach the clipboard's image",
    "ctrl-g": "write in $EDITOR",
    "ctrl-o": "show what was folded",
    "ctrl-y/a/f": "keep what was just learned, keep it everywhere, or forget it",
    "ctrl-t": "remember your last message",
    "ctrl-d": "leave",
}


class Controls(Protocol):
    """What the keys work."""

    draft: Draft
    menu: Menu | None
    screen: Screen

    @property
    def field_name(self) -> str: ...
    @property
    def has_lessons(self) -> bool: ...
    def submit(self, text: str) -> None: ...
    def cancel(self) -> None: ...
    def escape(self) -> None: ...
    def leave(self) -> None: ...
    def paste_image(self) -> None: ...
    def unfold(self) -> None: ...
    def next_mode(self) -> None: ...
    def settle(self, command: str) -> None: ...
    def remember(self) -> None: ...


def bind_keys(view: Controls) -> KeyBindings:
    keys = KeyBindings()
    _bind_draft(keys, view)
    _bind_menu(keys, view)  # later bindings win

    @keys.add("c-c", filter=~is_searching)
    @keys.add("<sigint>")
    def cancel(_: KeyPressEvent) -> None:
        view.cancel()

    @keys.add("escape", filter=Condition(_is_escape_itself) & ~is_searching, eager=True)
    def escape(event: KeyPressEvent) -> None:
        draft, was_listing = view.draft, view.draft.completions.listed
        draft.completions.close()
        if vi_mode():
            was_editing = _to_normal_mode(event)
            if was_editing and draft.buffer.text:  # with no draft, it also does what it always does
                return
        if not was_listing:
            view.escape()

    @keys.add("c-z")
    def suspend(event: KeyPressEvent) -> None:
        event.app.suspend_to_background()

    keys.add("c-o")(lambda _: view.unfold())
    keys.add("s-tab")(lambda _: view.next_mode())
    return keys


def _is_escape_itself() -> bool:
    """Alt and a key arrive together as Escape and that key. With vi keys, only Alt-Enter is one."""
    waiting = get_app().key_processor.input_queue
    following = waiting[0].key if waiting else Keys.Escape
    return following == Keys.Escape or (vi_mode() and following != Keys.Enter)


def _to_normal_mode(event: KeyPressEvent) -> bool:
    """False if vi is in normal mode already, with nothing begun."""
    state, buffer = event.app.vi_state, event.current_buffer
    was_editing = bool(state.operator_func or has_selection() or not vi_navigation_mode())
    if state.input_mode in (InputMode.INSERT, InputMode.REPLACE):
        buffer.cursor_position += buffer.document.get_cursor_left_position()
    state.input_mode = InputMode.NAVIGATION
    buffer.exit_selection()
    return was_editing


def _bind_draft(keys: KeyBindings, view: Controls) -> None:
    draft, buffer = view.draft, view.draft.buffer
    typing = has_focus(buffer)
    is_empty = Condition(lambda: not buffer.text)

    @keys.add("enter", filter=typing)
    def enter(event: KeyPressEvent) -> None:
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif draft.completions.enter() and buffer.text.strip():
            view.submit(draft.take())
            event.app.vi_state.reset()

    @keys.add("c-j", filter=typing)
    @keys.add("escape", "enter", filter=typing)
    def new_line(_: KeyPressEvent) -> None:
        buffer.insert_text("\n")

    is_listing = typing & Condition(lambda: bool(draft.completions.listed))
    for key, step in (("up", -1), ("c-p", -1), ("down", 1), ("c-n", 1)):
        keys.add(key, filter=is_listing)(lambda _, step=step: draft.completions.move(step))

    @keys.add("backspace", filter=typing & Condition(lambda: draft.completions.is_open))
    def delete_and_complete(_: KeyPressEvent) -> None:
        buffer.delete_before_cursor()
        draft.completions.open()

    @keys.add(Keys.BracketedPaste, filter=typing)
    def paste(event: KeyPressEvent) -> None:
        if view.menu:
            view.menu.wait_for_pause(time.monotonic())
        if event.data:
            draft.paste(event.data)
        else:  # how some terminals paste an image
            view.paste_image()

    @keys.add("c-g", filter=typing)
    @keys.add("c-x", "c-e", filter=typing)
    def edit(_: KeyPressEvent) -> None:
        draft.open_in_editor()

    keys.add("tab", filter=typing)(lambda _: draft.completions.accept())
    keys.add("c-v", filter=typing & ~vi_navigation_mode)(lambda _: view.paste_image())
    keys.add("c-d", filter=typing & is_empty)(lambda _: view.leave())
    keys.add("c-f", filter=typing & is_empty)(lambda _: view.settle("forget {}"))
    has_lesson = Condition(lambda: view.has_lessons)  # else they paste, and go to the line's start
    keys.add("c-y", filter=typing & is_empty & has_lesson)(lambda _: view.settle("keep {}"))
    keys.add("c-a", filter=typing & is_empty & has_lesson)(lambda _: view.settle("keep {} user"))
    keys.add("c-t", filter=typing & is_empty)(lambda _: view.remember())


def _bind_menu(keys: KeyBindings, view: Controls) -> None:
    shown = Condition(lambda: bool(view.menu and view.menu.is_shown)) & ~is_searching
    has_field = Condition(lambda: bool(view.field_name))
    has_draft = Condition(lambda: bool(view.draft.buffer.text))

    @keys.add(Keys.Any, filter=shown & ~has_field)
    def answer(event: KeyPressEvent) -> None:
        assert view.menu
        if event.data.isprintable() and (typed := view.menu.press(event.data)):
            # The user is writing, and the next letter might happen to be an answer.
            view.menu.wait_for_pause(time.monotonic())
            view.draft.buffer.insert_text(typed)
        view.screen.focus()

    holds_key = Condition(lambda: bool(view.menu and view.menu.holds_key))

    @keys.add("backspace", filter=shown & holds_key)
    @keys.add("delete", filter=shown & holds_key)
    def take_back(_: KeyPressEvent) -> None:
        assert view.menu
        view.menu.withdraw_key()

    @keys.add("up", filter=shown)
    @keys.add("c-p", filter=shown)
    @keys.add("down", filter=shown)
    @keys.add("c-n", filter=shown)
    def move(event: KeyPressEvent) -> None:
        assert view.menu
        view.menu.move(-1 if event.key_sequence[0].key in (Keys.Up, Keys.ControlP) else 1)

    is_selected = Condition(lambda: bool(view.menu and view.menu.current))

    @keys.add("enter", filter=shown & (has_field | is_selected | ~has_draft))
    def choose(_: KeyPressEvent) -> None:
        assert view.menu
        view.menu.enter()
        view.screen.focus()
