"""Tries the checks that a model proposes for a rule, before the user is asked about them."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from kenning.features.memory.checks import (
    Check,
    SlowPatternError,
    in_commits,
    parse_check,
    validated,
)
from kenning.features.memory.storage.place import Place
from kenning.protocol.effects import Effect, Fetch, Read, Run, Write
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import requirements
from kenning.protocol.words import counted, shorten
from kenning.workspace.ripgrep import walk_files
from kenning.workspace.textfiles import is_binary, text_of

COUNTING_SECONDS = 2
MAX_COUNTED_BYTES = 2_000_000  # of one file

# Tells a model what it can propose. The judge and `ken memory compile` share it.
HOW_TO_PROPOSE = """\
- forbid: a rule that a program can check, else "". One of
  code(GLOB, REGEX): no added line in such a file may match, as in code(*.{ts,tsx}, :\\s*any\\b). \
The regex is Python's, and sees one line at a time. A glob with no slash matches in every folder, \
and `*.py !cli.py` excepts a file
  command(WORDS): as in command(git push --force *), where * is any text or none
  edit(GLOB): no such file may be written, as in edit(vendor/**)
  commit(REGEX): no commit message may match
- require: else "". One of
  command(WORDS): must succeed after the last change of a turn, as in command(pytest *)
  edit(GLOB): such a file must change too, as in edit(CHANGELOG.md)
  commit(REGEX): every commit message must match
- when: for a required command or edit, the glob of the files whose change calls for it, else ""
- breaks, passes: one example that the check must reject, and a close one that it must accept: \
a line of code, a command line, a path or a commit message, as fits. "" without a check
Give at most one of forbid and require. Propose a check only if what it rejects nearly always breaks \
the rule. It need not catch every breach."""


class Proposal(Struct, kw_only=True):
    """Its fields follow a subclass's own, so that a model first says which rule it means."""

    forbid: str = ""
    require: str = ""
    when: str = ""
    breaks: str = ""
    passes: str = ""

    @property
    def rules(self) -> list[str]:
        forbidden, required = (text.strip().splitlines() for text in (self.forbid, self.require))
        return [*forbidden, *requirements(required, self.when.strip())]


def tried(place: Place, proposal: Proposal) -> tuple[list[str], str]:
    """The rules, and what came of trying them. Raises UsageError if one fails its examples."""
    rules = [validated(rule) for rule in proposal.rules]
    results = []
    for check in map(parse_check, rules):
        try:
            results += _on_examples(check, proposal, place.root) if len(rules) == 1 else []
            results += [_existing(check, place.root)] if check.kind == "code" else []
        except SlowPatternError as error:
            raise UsageError(str(error)) from error
    return rules, "; ".join(results)


def _on_examples(check: Check, proposal: Proposal, root: Path) -> list[str]:
    breaks, passes = proposal.breaks, proposal.passes
    if not (breaks.strip() and passes.strip()):
        if check.is_for_the_gate or check.kind not in ("code", "commit"):
            return []
        return ["not tried on examples"]
    if not _rejects(check, breaks, root):
        raise UsageError(f"{check} lets its own example through: {shorten(breaks, 200)}")
    if _rejects(check, passes, root):
        raise UsageError(f"{check} rejects the example that should pass: {shorten(passes, 200)}")
    return [f"it rejects `{shorten(breaks, 80)}` and accepts `{shorten(passes, 80)}`"]


def _rejects(check: Check, example: str, root: Path) -> bool:
    if check.kind == "commit":
        return bool(in_commits(check, {"": example}))
    if check.kind == "code":
        is_match = any(check.matching(example.splitlines()))
    else:
        text = example.strip()
        effects: list[Effect] = [Run(text), Write(root / text), Read(root / text), Fetch(text)]
        is_match = any(check.rule.matches(effect, root) for effect in effects)
    return is_match != check.is_required


def _existing(check: Check, root: Path) -> str:
    """Many matches suggest that the pattern is too wide, or that the project does not mind."""
    count, files, deadline = 0, 0, time.monotonic() + COUNTING_SECONDS
    for name in walk_files(root):
        if time.monotonic() > deadline:
            return f"at least {counted(count, 'existing line')} would match"
        if check.applies_to(name, root):
            with suppress(OSError), (root / name).open("rb") as file:
                content, files = file.read(MAX_COUNTED_BYTES), files + 1
                count += (
                    0 if is_binary(content) else sum(check.matching(text_of(content).splitlines()))
                )
    return f"{counted(count, 'existing line')} in {counted(files, 'file')} would match"
