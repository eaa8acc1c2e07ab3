"""Turns written words into those that a program is passed."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from kenning.permissions.shell.expansion import (
    UNKNOWN,
    expand_braces,
    expand_glob,
    expand_tilde,
    glob_folder,
)
from kenning.permissions.shell.script import PIPE, Look, Script
from kenning.permissions.shell.syntax import (
    Computed,
    Node,
    Piece,
    Substitution,
    Text,
    UnprovenError,
    Variable,
    Word,
)

MAX_CHARACTERS = 2_000_000  # of all words, once expanded
_PUBLIC_VARIABLES = ("HOME", "USER", "LOGNAME", "SHELL", "LANG", "PATH", "VIRTUAL_ENV")


class Scope(Struct, frozen=True):
    """What is known of a shell at one point."""

    folder: str | None
    variables: dict[str, str]

    def with_variable(self, name: str, value: str) -> "Scope":
        return Scope(self.folder, {**self.variables, name: value})


def merged(scopes: Sequence[Scope]) -> Scope:
    """The scope after a branch: only what holds on every path."""
    first = scopes[0]
    if all(scope is first for scope in scopes):
        return first
    variables = {
        name: value if all(other.variables.get(name) == value for other in scopes) else UNKNOWN
        for scope in scopes
        for name, value in scope.variables.items()
    }
    return Scope(first.folder if len({s.folder for s in scopes}) == 1 else None, variables)


class WordExpander:
    def __init__(self, script: Script, env: Mapping[str, str], run: Callable[[Node], None]) -> None:
        """`run` is handed the commands of each substitution."""
        self._script = script
        self._env = env
        self._run = run
        self._room = MAX_CHARACTERS

    def expand_all(self, words: Sequence[Word], scope: Scope) -> list[str]:
        home = scope.variables.get("HOME", self._env.get("HOME", UNKNOWN))
        passed: list[str] = []
        for word in (one for written in words for one in expand_braces(written)):
            pieces = [self._value(piece, scope) for piece in expand_tilde(word, home)]
            for field in _split(pieces):
                passed += self._matches(field, scope)
        return passed

    def expand_text(self, word: Word, scope: Scope) -> str:
        return "".join(self._value(piece, scope).text for piece in word)

    def expand_assignment(self, word: Word, scope: Scope) -> str:
        name, _, value = self.expand_text(word, scope).partition("=")
        return f"{name}={UNKNOWN if re.search('(^|:)~', value) else value}"

    def _matches(self, field: list[Text], scope: Scope) -> list[str]:
        found = expand_glob(field, scope.folder)
        if found is None:
            return ["".join(piece.text for piece in field)]
        self._spend(sum(map(len, found)))
        for folder in {glob_folder(field), *map(os.path.dirname, found)}:
            path = os.path.realpath(os.path.join(scope.folder or "/", folder))
            self._script.accesses.append(Look(Path(path)))
        self._script.reads_environment |= found == [UNKNOWN]
        return found

    def _value(self, piece: Piece, scope: Scope) -> Text:
        match piece:
            case Text():
                value = piece
            case Variable(name, quoted):
                value = Text(self._variable(name, scope), quoted)
                # Unquoted, it could be a pattern, and list any folder.
                self._script.reads_environment |= (
                    not quoted and UNKNOWN in value.text and name != "?"
                )
                if not quoted and "\\" in value.text:
                    value = Text(UNKNOWN)
            case Substitution(body, quoted, is_file):
                self._run(body)
                self._script.reads_environment |= not quoted
                value = Text(PIPE if is_file else UNKNOWN, True)
            case Computed(inside, is_inert):
                self.expand_text(inside, scope)
                self._script.reads_environment = True
                if not is_inert:
                    self._script.doubts.append("has an expansion that can run code")
                value = Text(UNKNOWN, True)
        self._spend(len(value.text) + 1)
        return value

    def _variable(self, name: str, scope: Scope) -> str:
        if name in scope.variables and name != "_":
            return scope.variables[name]
        if name == "PWD":
            return scope.folder or UNKNOWN
        if name in _PUBLIC_VARIABLES and name in self._env:
            return self._env[name]
        self._script.reads_environment |= name != "?"
        return UNKNOWN

    def _spend(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise UnprovenError(f"expands to more than {MAX_CHARACTERS:,} characters")


def _split(pieces: list[Text]) -> list[list[Text]]:
    """Splits a word at the blanks in its unquoted variables."""
    fields: list[list[Text]] = [[]]
    for piece in pieces:
        parts = [piece.text] if piece.quoted else re.split("[ \t\n]+", piece.text)
        for index, part in enumerate(parts):
            if index:
                fields.append([])
            if part or piece.quoted:
                fields[-1].append(Text(part, piece.quoted))
    return [field for field in fields if field]
