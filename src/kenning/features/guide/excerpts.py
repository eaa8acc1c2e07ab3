"""The stretches of a file that are ranked and shown, and the choice of those that fit a budget."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from kenning.features.guide.source import MAX_DOCUMENTATION_CHARACTERS, Source, is_program
from kenning.protocol.messages import estimate_tokens
from kenning.store.words import split_words, stem
from kenning.workspace.outline import Piece, walk

MAX_EXCERPTS = 6
SMALL_FILE_TOKENS = 350  # such a file is shown whole
RUN_LINES = 25  # loose statements are taken together, up to so many lines
CUTOFF = 0.3  # of the best score
MAX_FLOOR = 0.6  # a score that is good enough, however high the best

IDENTIFIER = re.compile(r"[^\W\d]\w*")
_PASSING_ON = re.compile(r"\s*return [\w.]+\([\w.,=* ]*\);?")
_ATTRIBUTE_SET = re.compile(r"\b(?:self|this)\.(\w+)(?::[^=\n]+)? = ")
_NOT_CODE = re.compile(r"""(?<!f)(["'])(?:(?!\1).){0,300}\1|(?:#|//) .*""")  # strings and comments


@dataclass(eq=False)
class Excerpt:
    source: Source
    lines: range
    name: str
    owners: tuple[Piece, ...]  # the class or function that it is a part of
    docstring: range = range(0)
    is_callable: bool = True
    focus: range = range(0)  # of a long test, the lines that lead to its failure
    traced: Sequence[int] = ()  # the lines that failing tests run, the most telling first
    score: float = 0

    @cached_property
    def text(self) -> str:
        return self.source.text_of(self.lines)

    @cached_property
    def code(self) -> str:
        return "\n".join(self.source.lines[n] for n in self.lines if n not in self.docstring)

    @cached_property
    def uses(self) -> set[str]:
        return identifiers_in(self.code)

    @cached_property
    def known_as(self) -> set[str]:
        """A constructor defines its class, and the attributes that it sets."""
        if self.name not in ("__init__", "constructor"):
            return {self.name}
        return {self.name, *(o.name for o in self.owners), *_ATTRIBUTE_SET.findall(self.code)}

    @property
    def only_passes_on(self) -> bool:
        """Whether its body is one call, with nothing worked out for it."""
        code = (line for line in self.code.split("\n") if re.match(r"\s*\w", line))
        _, *body = [*code] or [""]
        return len(body) == 1 and bool(_PASSING_ON.fullmatch(body[0]))

    @cached_property
    def title(self) -> str:
        """Without the `test` that says nothing about a test."""
        names = [*(owner.name for owner in self.owners), self.name]
        return " ".join(word for word in split_words(" ".join(names)) if "test" not in word)

    @cached_property
    def title_words(self) -> set[str]:
        return set(stems_of(self.title))

    @property
    def to_show(self) -> set[int]:
        """With the lines that open what it is a part of."""
        lines = {self.lines.start, *self.focus} & {*self.lines} if self.focus else {*self.lines}
        return lines.union(*map(_heading, self.owners))

    @property
    def heading(self) -> str:
        """Its first lines, after those of what it is a part of."""
        outer = (line for owner in self.owners for line in _heading(owner))
        own = takewhile(lambda line: line not in self.docstring, self.lines[:2])
        return "\n".join(self.source.lines[line] for line in sorted({*outer, *own}))

    @property
    def tokens(self) -> int:
        code = (self.source.lines[line] for line in self.to_show if line not in self.docstring)
        documentation = self.source.text_of(self.docstring)[:MAX_DOCUMENTATION_CHARACTERS]
        return estimate_tokens("\n".join(code) + documentation)


def excerpts_of(source: Source) -> Iterator[Excerpt]:
    """Each definition, and each run of statements between them, none of them long."""
    run: Excerpt | None = None
    for piece, owners in walk(source.pieces):
        if piece.members or (owners and piece.start in owners[-1].docstring):
            continue
        in_function = any(owner.name and not owner.is_class for owner in owners)
        if piece.kind == "definition" or (piece.kind == "variable" and not in_function):
            is_callable = piece.kind == "definition"
            yield Excerpt(source, piece.lines, piece.name, owners, piece.docstring, is_callable)
            run = None
        elif run and run.owners == owners and piece.end - run.lines.start <= RUN_LINES:
            run.lines = range(run.lines.start, piece.end)
        else:
            name = next((o.name for o in reversed(owners) if o.name), "") if in_function else ""
            yield (run := Excerpt(source, piece.lines, name, owners, is_callable=in_function))


def choose(ranked: Sequence[Excerpt], budget: int) -> list[Source]:
    """The best excerpts that fit, as files of which some lines are shown. The best file is first."""
    sources: dict[str, Source] = {}
    allowance = budget // 2
    taken, floor = 0, min(CUTOFF * ranked[0].score, MAX_FLOOR) if ranked else 0
    for excerpt in ranked:
        original = excerpt.source
        source = sources.get(original.path) or Source(original.path, original.text)
        if source.shown.issuperset(excerpt.to_show):
            continue
        if taken == MAX_EXCERPTS or excerpt.score < floor:
            break
        size = estimate_tokens(source.text)
        is_small = size <= min(SMALL_FILE_TOKENS, budget)
        cost = size if is_small else excerpt.tokens
        # The likeliest place is worth going over the budget for.
        is_first = is_program(source.path) and not any(map(is_program, sources))
        if cost <= budget + (allowance if is_first else 0):
            source.shown.update(range(len(source.lines)) if is_small else excerpt.to_show)
            sources[source.path] = source
            budget, taken = budget - cost, taken + 1
    return list(sources.values())


def _heading(owner: Piece) -> range:
    """The line that opens a class, or a function's signature."""
    end = owner.docstring.start or owner.members[0].start
    return range(owner.code_start, min(end, owner.code_start + 12))


def identifiers_in(code: str) -> set[str]:
    return set(IDENTIFIER.findall(_NOT_CODE.sub(" ", code)))


def stems_of(text: str) -> list[str]:
    return [stem(word) for word in split_words(text)]
