"""Has the model mend each use of a definition that was renamed, moved or given other parameters.

Asked for a whole caller, a small model copies it. Asked for one statement, it does not.
"""

import re
import textwrap
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from kenning.features.guide import prompts
from kenning.features.guide.briefing import Briefing
from kenning.features.guide.excerpts import identifiers_in
from kenning.features.guide.source import Source, fence_for, fenced, indentation_of, label_for
from kenning.features.guide.steps import Steps
from kenning.protocol.messages import estimate_tokens
from kenning.workspace.outline import walk

MAX_USES = 12  # in a file
MAX_LINES = 8  # of a statement
MAX_CHANGE_CHARACTERS = 400


async def mend_uses(
    steps: Steps, briefing: Briefing, old: Source, text: str, names: Collection[str], change: str
) -> tuple[str, bool]:
    """The file's next text, and whether that leaves any use as it was in `old`."""
    now = Source(old.path, text)
    shown = "\n".join(map(old.text_of, old.shown_ranges()))
    uses = [use for use in _uses(now, names) if now.text_of(use) in shown]
    lines, is_left = text.split("\n"), len(uses) > MAX_USES
    for use in reversed(uses[:MAX_USES]):
        code = textwrap.dedent(now.text_of(use))
        question = prompts.FIT_USE.format(path=old.path, code=fenced(code, old.path))
        request = replace(
            prompts.with_examples(
                briefing.ask([change[:MAX_CHANGE_CHARACTERS]], question), prompts.FIT_EXAMPLES
            ),
            grammar=prompts.code_grammar(fence_for(code, old.path), label_for(old.path)),
            max_tokens=2 * estimate_tokens(code) + 20,
            may_think=False,
        )
        new = textwrap.dedent(prompts.code_in(await steps.ask(request))).rstrip()
        dropped = _beside(names, code) - identifiers_in(f"{new}\n{briefing.request}\n{change}")
        if new in ("", code) or new.count("\n") > code.count("\n") or dropped:
            is_left |= "(" in code  # an import may well be right as it is
        else:
            indentation = indentation_of(lines[use.start])
            lines[use.start : use.stop] = textwrap.indent(new, indentation).split("\n")
    return "\n".join(lines), is_left


def changed_headings(old: Source, text: str) -> str:
    """In words for the model. Empty if the file's definitions open as they did."""
    before, after = _headings(old), _headings(Source(old.path, text))
    gone = [f"{old.path} had: {line}" for line in before if line not in after]
    return "\n".join(
        [*gone, *(f"{old.path} now has: {line}" for line in after if line not in before)]
    )


def _headings(source: Source) -> list[str]:
    """The line of each definition that holds its name."""
    named = ((p.name, source.lines[p.code_start : p.end]) for p, _ in walk(source.pieces) if p.name)
    return [next((line for line in lines if name in line), name).strip() for name, lines in named]


def _beside(names: Collection[str], code: str) -> set[str]:
    """The words of a statement that have nothing to do with these names and their arguments."""
    use = rf"\b(?:{'|'.join(map(re.escape, names))})\b(?:\((?:[^()]|\([^()]*\))*\))?"
    return identifiers_in(re.sub(use, " ", code))


def _uses(source: Source, names: Collection[str]) -> Iterator[range]:
    """Each line that has one of the names, with those that its brackets go on to."""
    own = {piece.code_start for piece, _ in walk(source.pieces) if piece.name in names}
    end = 0
    for start, line in enumerate(source.lines):
        if start >= end and start not in own and identifiers_in(line).intersection(names):
            spans = (range(start, stop) for stop in range(start + 1, start + MAX_LINES + 1))
            closed = (s for s in spans if (t := source.text_of(s)).count("(") <= t.count(")"))
            yield (use := next(closed, range(start, start + 1)))
            end = use.stop
