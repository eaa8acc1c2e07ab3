"""Puts the code that a model wrote where it belongs in a file.

Asked for a whole file, a small model may write one function. Asked for a function, it may add
imports, its class and an example of its use. So each piece is placed by itself, a piece that the
reply leaves out stays, and no line that the model was not shown is ever dropped.
"""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

from rapidfuzz import fuzz

from kenning.features.guide.source import SHORT_DOCSTRING_LINES, Source, indentation_of
from kenning.workspace.outline import Piece, walk

ALIKE = 60  # of 100: how similar new lines must be to old ones, to be taken for their new version
RENAMED = 75
_WORD = re.compile(r"[\w$]+")
# What a model writes in place of code that it does not repeat.
_ELISION = re.compile(
    r"(?i)\s*(?:\.\.\.\s*(?:(?:#|//).*)?|(?:#|//|/\*|<!--)\W*"
    r"(?:\.\.\..*|(?:the )?(?:rest|existing|remaining|other|previous)\b.*|.*\b(?:unchanged|same)\W*))"
)
_DECORATOR = re.compile(r"\s*@([\w.]+)(?:\(.*)?\s*")
_EXPORTS = re.compile(r"""((?:module\.exports|__all__) = [{\[(] ?)(?:(.*[\w'"])?( ?[}\])];?))?""")
_VISIBILITY = re.compile(r"\s*((?:export default|export|pub(?:\(\w+\))?) )")


@dataclass(frozen=True)
class Intent:
    """What the request allows a reply to do, beside rewriting what it was shown."""

    request: str
    adds: bool = True  # definitions that nothing calls
    removes: Collection[str] = ()  # names that go, if the reply leaves them out
    shortens: bool = False  # unnamed text may go too
    elsewhere: Collection[str] = ()  # names that other files define


def place(source: Source, code: str, intent: Intent) -> str:
    """The file's new text."""
    if not source.text.strip():
        return code.strip("\n") + "\n"
    reply = Source(source.path, textwrap.dedent(code).strip("\n") + "\n")
    if source.is_whole and _is_whole_file(source, reply, intent):
        lines = reply.lines
    else:
        # The marks between the parts of a file, as it was shown, would cut a class short.
        unmarked = Source(reply.path, re.sub(r"(?m)^\.\.\.$", "", reply.text))
        lines = _Placing(source, unmarked, intent).lines()
    return "\n".join(lines) + ("\n" if source.text.endswith("\n") else "")


def with_imports(source: Source, imports: Sequence[str]) -> str:
    """The file's text, with these lines after its own imports."""
    lines, (at, gap) = list(source.lines), _place_for_imports(source)
    lines[at:at] = [*imports, *gap]
    return "\n".join(lines) + "\n"


def _place_for_imports(source: Source) -> tuple[int, list[str]]:
    """The line, and the empty lines that must follow them there."""
    code = [piece for piece in source.pieces if piece.kind != "remark"]
    if leading := list(takewhile(lambda piece: piece.kind == "import", code)):
        return leading[-1].end, []
    return code[0].start if code else len(source.lines), _gap(source)


def _gap(source: Source) -> list[str]:
    return ["", ""] if source.path.endswith(".py") else [""]


def _is_whole_file(source: Source, reply: Source, intent: Intent) -> bool:
    """A script or a text has no names to go by, so a reply that lacks nothing replaces it."""
    if _elides(reply.lines, source) or _loses_words(source.text, reply.text, intent):
        return False
    if not source.is_code:
        return len(reply.text) * 2 > len(source.text) or len(source.lines) == 1 or intent.shortens
    old_kinds, new_kinds = ({piece.kind for piece in s.pieces} for s in (source, reply))
    old_names, new_names = (
        {piece.name for piece, _ in walk(s.pieces) if piece.kind == "definition"}
        for s in (source, reply)
    )
    is_script = "statement" in old_kinds and len(reply.text) * 2 > len(source.text)
    return is_script and old_kinds - {"variable"} <= new_kinds and old_names <= new_names


def _loses_words(old: str, new: str, intent: Intent) -> bool:
    """Whether more goes than comes in its place, beyond what the request speaks of."""
    before, after, asked = (set(re.findall(r"[^\W\d]\w*", t)) for t in (old, new, intent.request))
    return not intent.shortens and len(before - after - asked) > len(after - before)


def _elides(lines: Sequence[str], source: Source) -> bool:
    return any(_ELISION.fullmatch(line) and line not in source.lines for line in lines)


class _Placing:
    def __init__(self, source: Source, reply: Source, intent: Intent) -> None:
        self._source, self._reply, self._intent = source, reply, intent
        self._asked = set(_WORD.findall(intent.request))
        self._changes: list[tuple[range, list[str]]] = []
        self._matched: list[Piece] = []
        self._added: list[str] = []  # names, at the top level

    def lines(self) -> list[str]:
        pieces = [piece for piece in self._reply.pieces if not self._is_foreign(piece)]
        self._place_named(pieces, None)
        self._export([name for name in self._added if name in self._asked])
        self._place_statements(pieces)
        self._remove_named()
        self._place_imports([piece for piece in pieces if piece.kind == "import"])
        return self._result()

    def _is_foreign(self, new: Piece) -> bool:
        """Loose code that uses a definition of the reply which has no place in this file."""
        unknown = set(_WORD.findall(self._reply.text_of(new.lines)))
        unknown -= set(_WORD.findall(self._source.text))
        definitions = (piece for piece in self._reply.pieces if piece.kind == "definition")
        is_loose = new.kind in ("variable", "statement")
        return is_loose and any(p.name in unknown and not self._is_wanted(p) for p in definitions)

    def _result(self) -> list[str]:
        lines = list(self._source.lines)
        in_order = sorted(self._changes, key=lambda change: (change[0].start, change[0].stop))
        for span, new in reversed(in_order):
            # Spaces at the end of a line are no change, whichever side has them.
            old = {line.rstrip(): line for line in lines[span.start : span.stop] if line.strip()}
            lines[span.start : span.stop] = [old.get(line.rstrip(), line) for line in new]
        return lines

    def _change(self, span: range, new: list[str]) -> None:
        """The first change to some lines stands."""
        if not any(span.start < old.stop and old.start < span.stop for old, _ in self._changes):
            self._changes.append((span, new))

    def _place_named(self, pieces: Sequence[Piece], owner: Piece | None) -> None:
        pairs = []
        for new in (piece for piece in pieces if piece.name and not self._is_example(piece)):
            pairs.append((new, old := self._counterpart(new, owner)))
            self._matched += [old] if old else []
        for index, (new, old) in enumerate(pairs):
            if old and old.is_class and old.members:
                self._rewrite_heading(old, new)
                self._place_named(new.members, old)
            elif old and self._source.shows(old):
                self._rewrite(old, new)
            elif old:  # a long function, of which a part was shown
                self._align(self._reply.lines[new.code_start + 1 : new.end], old.lines)
            elif self._is_wanted(new):
                following = next((old for _, old in pairs[index:] if old), None)
                self._insert(new, owner, following)

    def _is_example(self, new: Piece) -> bool:
        """A variable that only the statements after the reply's definitions use."""
        reply = self._reply
        users = {
            piece.kind
            for piece in reply.pieces
            if piece is not new and new.name in _WORD.findall(reply.text_of(piece.lines))
        }
        follows = any(p.kind == "definition" and p.end <= new.start for p in reply.pieces)
        return new.kind == "variable" and follows and users == {"statement"}

    def _counterpart(self, new: Piece, owner: Piece | None) -> Piece | None:
        """The piece of the same name, or else the one that the request has it renamed from."""
        source, text = self._source, self._reply.text_of(new.lines)

        def likeness(old: Piece) -> float:
            return fuzz.ratio(_bare(source.text_of(old.lines)), _bare(text))

        pieces = owner.members if owner else source.pieces
        if owner is None and new.kind == "definition":  # a method may come without its class
            named = [
                p for p in pieces if p.is_class and p.name in self._asked and self._intent.adds
            ]
            pieces = [
                p for p, owners in walk(pieces) if not (owners and named) or owners[0] in named
            ]
        pieces = [piece for piece in pieces if piece not in self._matched]
        namesakes = [
            p for p in pieces if (p.name, p.kind, p.variant) == (new.name, new.kind, new.variant)
        ]
        if namesakes:
            return max(namesakes, key=lambda old: (old.end - 1 in source.shown, likeness(old)))
        kept = set(_WORD.findall(self._reply.text))
        renamed = [
            old
            for old in pieces
            if old.kind == new.kind and {old.name, new.name} <= self._asked
            if old.name not in kept and source.shows(old)
            if fuzz.ratio(_bare(source.text_of(old.lines).replace(old.name, new.name)), _bare(text))
            >= RENAMED
        ]
        return max(renamed, key=likeness, default=None)

    def _rewrite(self, old: Piece, new: Piece) -> None:
        """Its comments, decorators, visibility and docstring stay unless the reply has its own."""
        source, reply = self._source, self._reply
        lines = reply.lines[new.code_start : new.end]
        # A comment at the end of a body is no part of it, to a parser.
        trailing = takewhile(indentation_of, reply.lines[new.end : new.end + 1])
        if _elides([*lines, *trailing], source):
            return
        indentation = indentation_of(source.lines[old.code_start])
        lines = self._shifted(lines, indentation, old.lines)
        is_apart = not self._intent.adds and len(old.docstring) > SHORT_DOCSTRING_LINES
        if old.docstring and (is_apart or not new.docstring):
            at = new.docstring.start - new.code_start if new.docstring else _after_signature(lines)
            lines[at : at + len(new.docstring)] = source.text_of(old.docstring).split("\n")
        if (visible := _VISIBILITY.match(source.lines[old.code_start])) and not _VISIBILITY.match(
            lines[0]
        ):
            lines[0] = indentation + visible[1] + lines[0].lstrip()
        lines = self._with_decorators(source.lines[old.code_start : old.end], lines)
        if self._only_drops_comments(source.lines[old.code_start : old.end], lines):
            lines = source.lines[old.code_start : old.end]
        start = old.code_start
        is_header = old.start <= 1 and old.start < old.code_start  # such as a licence
        if new.start < new.code_start and self._intent.adds and not is_header:
            start = old.start
            lines = self._shifted(reply.lines[new.start : new.code_start], indentation) + lines
        self._change(range(start, old.end), lines)

    def _only_drops_comments(self, old: list[str], new: list[str]) -> bool:
        kept = [line for line in old if line in new or not re.match(r"\s*(?:#|//) ", line)]
        return kept == new and not self._intent.shortens

    def _with_decorators(self, old: list[str], new: list[str]) -> list[str]:
        """The old ones in their order, each as the reply has it, after any that it adds."""
        (before, _), (after, rest) = _decorators(old), _decorators(new)
        kept = {
            name: after.get(name, lines)
            for name, lines in before.items()
            if name in after or not (self._intent.shortens and name in self._intent.request)
        }
        merged = after if after.keys() >= kept.keys() else kept | after
        return [*chain.from_iterable(merged.values()), *rest]

    def _rewrite_heading(self, old: Piece, new: Piece) -> None:
        """Only for a base class or the like that the request speaks of."""
        was, now = self._source.lines[old.code_start], self._reply.lines[new.code_start]
        gained = set(_WORD.findall(now)) - set(_WORD.findall(was))
        is_one_line = was.rstrip()[-1:] == now.rstrip()[-1:] and was.rstrip()[-1:] in ":{"
        if gained & self._asked and is_one_line and old.code_start in self._source.shown:
            self._change(
                range(old.code_start, old.code_start + 1), self._shifted([now], indentation_of(was))
            )

    def _shifted(
        self, lines: Sequence[str], indentation: str, old: range | None = None
    ) -> list[str]:
        """So that the first has this indentation. A line of a string that is among `old` stays."""
        known = self._source.lines[old.start : old.stop] if old else self._source.lines
        own, shifted, in_string = indentation_of(lines[0]) if lines else "", [], False
        for line in lines:
            stays = not line.strip() or (in_string and line in known)
            shifted.append(line if stays else indentation + line.removeprefix(own))
            in_string ^= len(re.findall(r"\"\"\"|'''|`", line)) % 2 == 1
        return shifted

    def _is_wanted(self, new: Piece) -> bool:
        """Not a copy from another file, nor a part of an example."""
        reply = self._reply
        others = [p for p in reply.pieces if p.kind == "definition" and p is not new]
        is_used = any(new.name in _WORD.findall(reply.text_of(piece.lines)) for piece in others)
        is_asked = self._intent.adds and (new.kind == "definition" or new.name in self._asked)
        return new.name not in self._intent.elsewhere and (is_used or is_asked)

    def _insert(self, new: Piece, owner: Piece | None, following: Piece | None) -> None:
        source, lines = self._source, self._reply.lines[new.start : new.end]
        if owner is None and re.search(
            r"\((?:self|cls)\b", _decorators(lines[new.code_start - new.start :])[1][0]
        ):
            classes = [
                p
                for p in source.pieces
                if p.is_class and p.members and p.code_start in source.shown
            ]
            owner = next((p for p in classes if p.name in self._asked), next(iter(classes), None))
        siblings = owner.members if owner else source.pieces
        definitions = [piece for piece in siblings if piece.kind == "definition"]
        if new.kind == "variable" and following not in siblings:
            following = next(iter(definitions), None)
        indentation = indentation_of(source.lines[siblings[0].code_start])
        gap = [""] if owner else _gap(source)
        if owner is None:
            self._added.append(new.name)
        if following and following in siblings:
            self._change(
                range(following.start, following.start), self._shifted(lines, indentation) + gap
            )
        else:
            end = (definitions or siblings)[-1].end
            self._change(range(end, end), gap + self._shifted(lines, indentation))

    def _export(self, names: list[str]) -> None:
        """A list of exports stands apart from the definitions, where a reply may forget it."""
        known = _WORD.findall(self._source.text)
        public = [name for name in names if not (name.startswith("_") or name in known)]
        if not public or re.search("exports|__all__", self._reply.text):
            return
        for number, line in enumerate(self._source.lines):
            if (listing := _EXPORTS.fullmatch(line)) and " for " not in line:
                opening, listed, end = listing.groups("")
                quote, indentation = ("", "  ")
                if "__all__" in opening:
                    first = re.search("['\"]", self._source.text_of(range(number, number + 2)))
                    quote, indentation = first[0] if first else '"', "    "
                more = [f"{quote}{name}{quote}" for name in public]
                in_one_line = opening + ", ".join([*filter(None, [listed]), *more]) + end
                lines = [in_one_line] if end else [line, *(f"{indentation}{e}," for e in more)]
                self._change(range(number, number + 1), lines)

    def _place_statements(self, pieces: Sequence[Piece]) -> None:
        """Beside a definition they are mostly an example. Alone, they are a part of some body."""
        source, reply = self._source, self._reply
        if not any(piece.kind == "definition" for piece in pieces) and not self._changes:
            code = [piece for piece in pieces if piece.kind != "import"]
            if code:
                self._align(reply.lines[code[0].start :], range(len(source.lines)))
            return
        for new in (piece for piece in pieces if piece.kind == "statement"):
            for old in (piece for piece in source.pieces if piece.kind == "statement"):
                if self._align(reply.lines[new.code_start : new.end], old.lines):
                    break

    def _align(self, new: list[str], within: range) -> bool:
        """Replaces the shown lines that are most like the new ones, if any are alike."""
        source = self._source
        new = [line for line in new if not _elides([line], source)]
        spans = [
            range(start, end)
            for shown in source.shown_ranges()
            for start in range(max(shown.start, within.start), min(shown.stop, within.stop))
            for end in range(start + 1, min(shown.stop, within.stop, start + 2 * len(new) + 2) + 1)
            if source.lines[start].strip() and source.lines[end - 1].strip()
        ]
        wanted = _bare("\n".join(new))
        scored = [(fuzz.ratio(_bare(source.text_of(span)), wanted), span) for span in spans]
        score, span = max(scored, key=lambda pair: pair[0], default=(0, within))
        if score < ALIKE or _loses_words(source.text_of(span), wanted, self._intent):
            return False
        self._change(span, self._shifted(new, indentation_of(source.lines[span.start])))
        return True

    def _remove_named(self) -> None:
        source, kept = self._source, set(_WORD.findall(self._reply.text))
        for old, _ in walk(source.pieces):
            text = source.text_of(old.lines)
            is_one_import = old.kind == "import" and "," not in text and len(old.lines) == 1
            name = _WORD.findall(text)[-1] if is_one_import else old.name
            goes = name in self._intent.removes and name not in kept
            if goes and source.shows(old) and old not in self._matched:
                start = old.start
                while start and not source.lines[start - 1].strip():
                    start -= 1
                self._change(range(start, old.end), [])

    def _place_imports(self, imports: Sequence[Piece]) -> None:
        """Adds those that the code now needs, each in place of one that it makes needless."""
        source = self._source
        old = [piece for piece in source.pieces if piece.kind == "import"]
        known = {word for piece in old for word in _WORD.findall(source.text_of(piece.lines))}
        defined = {piece.name for piece in source.pieces}
        body = "\n".join(self._result())
        for piece in old:
            body = body.replace(source.text_of(piece.lines), "", 1)
        used = set(_WORD.findall(body))
        at, gap = _place_for_imports(source)
        for new in imports:
            lines = self._reply.lines[new.code_start : new.end]
            words = set(_WORD.findall("\n".join(lines)))
            is_needed = not words & defined and (words - known - {"from", "import", "const"}) & used
            for piece in filter(source.shows, old):
                had = set(_WORD.findall(source.text_of(piece.lines)))
                is_same_module = len(had & words) > 2 or had < words
                is_wanted = is_needed or (had - words) & {*self._intent.removes}
                if is_wanted and is_same_module and not (had - words) & used:
                    self._change(range(piece.code_start, piece.end), lines)
                    break
            else:
                self._changes[:0] = [(range(at, at), [*lines, *gap])] if is_needed else []


def _decorators(lines: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Those that a definition starts with, by their names, and its other lines."""
    found: dict[str, list[str]] = {}
    name, depth = "", 0
    for number, line in enumerate(lines):
        if not depth:
            if not (opening := _DECORATOR.fullmatch(line)):
                return found, lines[number:]
            name = opening[1]
        found.setdefault(name, []).append(line)
        depth += line.count("(") - line.count(")")
    return {}, lines


def _after_signature(lines: Sequence[str]) -> int:
    ends = (n + 1 for n, line in enumerate(lines) if re.search(r":\s*(#.*)?$", line))
    return next(ends, 1)


def _bare(text: str) -> str:
    return " ".join(text.split())
