"""Finds the places in a function where the model would have written something else.

Shown a faulty function, a small model tends to copy the fault. Told only of the failure, and led
through the function token by token, it often expects the right thing just where the fault is.
It expects much else too, so only a failing check can tell which doubt is a fix.
"""

import re
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import TYPE_CHECKING

from kenning.features.guide.excerpts import Excerpt
from kenning.features.guide.source import indentation_of, label_for
from kenning.protocol.messages import estimate_tokens

if TYPE_CHECKING:
    from kenning.models.local.dictation import Dictation

MAX_TOKENS = 200  # of a function, to ask about. Each takes as long as writing one
MIN_ODDS, STRONG_ODDS = 0.25, 0.9
MAX_WEAK_DOUBTS = 4
MAX_DROPPED = 4  # words and signs. A line that checks less often passes weak tests
_LEXEME = re.compile(r"\s*(?:\w+|[-+*/%&|^<>=!]+|\S)")
_JUMP = re.compile(r"\s*(?:return|raise|throw|break|continue)\b")  # what follows it would be dead
_REMARK = re.compile(r"""\s*(?:#|/\*|"{3}|'{3}|```)|^\s*// """)


@dataclass(frozen=True)
class _Doubt:
    odds: float
    line: int  # in the file
    column: int
    instead: str  # the token that the model expects there


class Review:
    def __init__(self, suspect: Excerpt, beside: Collection[int], dictation: "Dictation") -> None:
        """`beside` are other lines of its file for the model to see, such as a constructor's."""
        self._suspect, self._dictation, self._lines = suspect, dictation, suspect.source.lines
        self._shown = sorted(suspect.to_show.union(beside).difference(suspect.docstring))

    async def versions(self) -> AsyncIterator[str]:
        """The file with one line altered or added. Weak doubts wait until all lines are seen."""
        weak = []
        for number in _lines_to_ask_about(self._suspect):
            doubts = sorted(await self._doubts(number), key=lambda doubt: -doubt.odds)
            weak += [doubt for doubt in doubts if doubt.odds < STRONG_ODDS]
            for doubt in (doubt for doubt in doubts if doubt.odds >= STRONG_ODDS):
                for text in await self._follow(doubt):
                    yield text
        weak = sorted(weak, key=lambda doubt: -doubt.odds)[:MAX_WEAK_DOUBTS]
        # Backwards, since the engine can forget the end of a text for nothing.
        for doubt in sorted(weak, key=lambda doubt: (-doubt.line, -doubt.column)):
            for text in await self._follow(doubt):
                yield text

    def _before(self, number: int) -> str:
        """The reply so far. The docstring is left out."""
        opening = f"```{label_for(self._suspect.source.path)}"
        return "\n".join([opening, *(self._lines[n] for n in self._shown if n < number), ""])

    async def _doubts(self, number: int) -> list[_Doubt]:
        """Not a remark, nor the same code as other tokens, or with other empty lines or quotes."""
        before, line = self._before(number), f"{self._lines[number]}\n"
        ends_a_block = len(indentation_of(line)) < len(indentation_of(self._lines[number - 1]))

        def is_wanted(at: int, token: str) -> bool:
            matters = bool(token.strip(" \t")) or (at == len(before) and ends_a_block)
            written = line[: at - len(before)] + token
            return at >= len(before) and matters and not _REMARK.search(written)

        found = []
        async for at, choices in self._dictation.choices(before + line, is_wanted):
            real = _plain(line[(column := at - len(before)) :])
            own = next((token for token in choices if line.startswith(token, column)), "")
            for token, odds in choices.items():
                is_same = real.startswith(_plain(token)) and len(token.rstrip()) >= len(
                    own.rstrip()
                )
                if odds >= MIN_ODDS and not (is_same or _REMARK.match(token)):
                    found.append(_Doubt(odds, number, column, token))
        return found

    async def _follow(self, doubt: _Doubt) -> list[str]:
        """The model ends the line in its own way. If that is another statement, it may be missing."""
        old, lines = self._lines[doubt.line], self._suspect.source.text.split("\n")
        new = old[: doubt.column] + doubt.instead
        if "\n" not in new:
            new += await self._dictation.rest_of_line(self._before(doubt.line) + new)
        new = new.partition("\n")[0].rstrip()
        is_another = not re.search("[=(]", old[: doubt.column]) and not _JUMP.match(new)
        added = [f"{new}\n{old}"] if new and is_another else []
        return [
            "\n".join([*lines[: doubt.line], line, *lines[doubt.line + 1 :]])
            for line in [*added, *altered(old, new)]
        ]


def altered(old: str, new: str) -> list[str]:
    """The old line with less or more of the new one. The model has not seen how the old one ends."""
    was, now = _LEXEME.findall(old), _LEXEME.findall(new)
    at = next((n for n, pair in enumerate(zip(was, now, strict=False)) if len({*pair}) > 1), None)
    lines = []
    if at is not None:
        if was[at][-1].isalnum() == now[at][-1].isalnum():
            lines.append([*now[: at + 1], *was[at + 1 :]])
        opcodes = SequenceMatcher(None, was[at:], now[at:], autojunk=False).get_opcodes()
        _, _, dropped, _, taken = opcodes[0]
        lines.append([*now[: at + taken], *was[at + dropped :]])
    kept = (line for line in [*lines, now] if line and len(was) - len(line) <= MAX_DROPPED)
    return list(dict.fromkeys(map("".join, kept)))


def _lines_to_ask_about(suspect: Excerpt) -> list[int]:
    """Of its body, or those that the failing tests run, as far as time allows."""
    lines = suspect.source.lines
    opening = next((n for n in suspect.lines if f"{suspect.name}(" in lines[n]), -1)
    is_part = any(owner.name == suspect.name for owner in suspect.owners)
    first = max(suspect.docstring.stop, 0 if is_part else opening + 1)
    body = [
        number
        for number in suspect.traced or suspect.lines
        if number >= first and lines[number].strip() and not _REMARK.match(lines[number])
    ]
    costs = accumulate(estimate_tokens(lines[number].strip()) for number in body)
    return [number for number, cost in zip(body, costs, strict=True) if cost <= MAX_TOKENS]


def _plain(code: str) -> str:
    return re.sub(r"\n\s*", "\n", code).replace("'", '"')
