"""The rules that an item can carry, and whether changed lines or a commit message break them."""

import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kenning.features.memory.storage.view import View
from kenning.permissions.rules import KINDS, Guard, Rule, parse_rule
from kenning.protocol.effects import Write
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.knowledge import Breach, requirements
from kenning.protocol.patterns import lazy_pattern
from kenning.protocol.words import nearest, shorten
from kenning.workspace.line_changes import LineChanges

MAX_PATTERN_CHARACTERS = 1000
MAX_REPEATS = 100_000  # the product of a pattern's counts, which are unrolled when it is compiled
SEARCH_SECONDS = 1  # for one pattern on one diff
_FORM = lazy_pattern(r"(require\s+)?(\w+) ?\((.*)\)(?: when (.+))?", re.DOTALL)
_UP_TO_COMMA = lazy_pattern(r"((?:[^,{]|\{[^}]*\})+),(.+)", re.DOTALL)


class SlowPatternError(KenError):
    pass


class Check(Struct, frozen=True):
    kind: str
    pattern: str
    is_required: bool = False
    glob: str = ""  # the files that `code` looks at, or whose change calls for a requirement
    item: str = ""
    words: str = ""  # the user's

    def __str__(self) -> str:
        if self.is_required:
            return requirements([f"{self.kind}({self.pattern})"], self.glob)[0]
        return (
            f"code({self.glob}, {self.pattern})"
            if self.kind == "code"
            else f"{self.kind}({self.pattern})"
        )

    @property
    def is_for_the_gate(self) -> bool:
        return self.kind in KINDS and not self.is_required

    @property
    def rule(self) -> Rule:
        """For a kind that the gate knows too."""
        return Rule(self.kind, self.pattern)

    def breach(self, place: str, detail: str) -> Breach:
        return Breach(self.item, self.words, str(self), place, shorten(detail, 200))

    def applies_to(self, path: str, root: Path) -> bool:
        wanted, *excepted = (glob.strip() for glob in f" {self.glob}".split(" !"))

        def fits(glob: str) -> bool:
            return Rule("edit", glob).matches(Write(root / path), root)

        return (not wanted or fits(wanted)) and not any(map(fits, filter(None, excepted)))

    def matching(self, texts: Iterable[str]) -> list[bool]:
        """For `code` and `commit`. Raises SlowPatternError, so that no pattern can run for long."""
        left, found = float(SEARCH_SECONDS), []
        for text in texts:
            search, began = _compiled(self.pattern).search, time.monotonic()
            try:
                found.append(bool(search(text, timeout=max(left, 0.001))))
            except TimeoutError:
                raise SlowPatternError(
                    f"{self} took over {SEARCH_SECONDS} s, and was not checked. Simplify its pattern."
                ) from None
            # Only slow searches use the allowance up, so that a long diff is no failure.
            left -= max(time.monotonic() - began - 0.0005, 0)
        return found


@lru_cache(maxsize=2048)
def parse_check(text: str) -> Check:
    form = _FORM.fullmatch(text.strip())
    if not form or "\0" in text or not (form[1] or form[2] in ("code", "commit")):
        if form and form[2] not in KINDS and (meant := nearest(form[2], ("code", "commit"), 0.85)):
            raise UsageError(f"{text!r} is not a rule. Did you mean {meant}?")
        rule = parse_rule(text, (*KINDS, "code", "commit"))
        return Check(rule.kind, rule.pattern)
    is_required, kind, pattern, glob = bool(form[1]), form[2], form[3], (form[4] or "").strip()
    if is_required and kind not in ("command", "edit", "commit"):
        raise UsageError(
            f"{kind}(…) cannot be required. Require a command(…), an edit(…) or a commit(…)."
        )
    if glob and not (is_required and kind != "commit"):
        raise UsageError("`when` goes only with a required command(…) or edit(…).")
    if kind == "code":
        if not (parts := _UP_TO_COMMA.fullmatch(pattern)) or not parts[1].strip():
            raise UsageError(f"{text!r} must be code(GLOB, REGEX), as in code(*.py, \\bprint\\().")
        glob, pattern = parts[1].strip(), parts[2].lstrip(" ")
    if not pattern.strip():
        raise UsageError(f"{text!r} has no pattern.")
    return Check(
        kind, pattern if kind in ("code", "commit") else pattern.strip(), is_required, glob
    )


def validated(text: str) -> str:
    """A rule in its one form. Raises UsageError, also for a pattern that does not compile."""
    check = parse_check(text)
    if check.kind in ("code", "commit"):
        _compiled(check.pattern)
    return str(check)


def checks_in(view: View, *, trusted_or_not: bool = False) -> list[Check]:
    found = view.guarding(trusted_or_not=trusted_or_not)
    return [replace(parse_check(rule), item=item, words=words) for rule, item, words in found]


def guards_in(view: View, checks: list[Check], *, with_their_files: bool) -> list[Guard]:
    files = view.guarding_files() if checks and with_their_files else []
    return [
        *(Guard(check.rule, check.words) for check in checks if check.is_for_the_gate),
        *(
            Guard(Rule("edit", name), f"Only I change {name}, since it holds guards")
            for name in files
        ),
    ]


def in_code(
    check: Check,
    changes: Sequence[LineChanges],
    root: Path,
    matching: Callable[[Check, list[str]], list[bool]] = Check.matching,
) -> list[Breach]:
    """Old code is not blamed: nor is a line that was only indented, or moved from another file."""
    changes = [change for change in changes if check.applies_to(change.path, root)]
    old = Counter(line.strip() for change in changes for line in change.removed)
    added = [(change.path, number, line) for change in changes for number, line in change.added]
    breaches = []
    for path, number, line in compress(added, matching(check, [line for _, _, line in added])):
        old[line.strip()] -= 1
        if old[line.strip()] < 0:
            breaches.append(check.breach(f"{path}:{number}", line))
    return breaches


def in_commits(check: Check, messages: Mapping[str, str]) -> list[Breach]:
    """`^` and `$` fit any line that is forbidden, and the subject line of what is required."""
    breaches = []
    for name, message in messages.items():
        lines = message.splitlines()[: 1 if check.is_required else None]
        if any(check.matching([message, *lines])) != check.is_required:
            breaches.append(check.breach(f"commit {name}".strip(), f"{check}: {message}"))
    return breaches


def missing_edit(check: Check, changes: Sequence[LineChanges], root: Path) -> list[Breach]:
    if any(check.rule.matches(Write(root / change.path), root) for change in changes):
        return []
    causes = [change for change in changes if check.applies_to(change.path, root)]
    return [check.breach(first_line(c), f"{check.pattern} must change too") for c in causes[:1]]


def first_line(change: LineChanges) -> str:
    return f"{change.path}:{change.added[0][0] if change.added else 1}"


def in_diff(view: View, revision: str | None, *, staged: bool) -> list[Breach] | None:
    """A check runs no code, so those of a workspace that is not trusted hold here too."""
    from kenning.workspace import git_history

    root, breaches = view.place.root, []
    changes = git_history.changed_lines(root, revision, staged=staged)
    if not (changes or revision):
        return None
    span = revision and (revision.replace("...", "..") if ".." in revision else f"{revision}..HEAD")
    for check in checks_in(view, trusted_or_not=True):
        if check.kind == "code":
            breaches += in_code(check, changes, root)
        elif check.kind == "commit" and span:
            breaches += in_commits(check, git_history.messages(root, span))
        elif check.kind == "edit" and check.is_required:
            breaches += missing_edit(check, changes, root)
        elif check.kind == "edit":
            touched = [c for c in changes if check.rule.matches(Write(root / c.path), root)]
            breaches += [check.breach(first_line(c), "this file may not change") for c in touched]
    return breaches


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> Any:
    import regex

    counts = (int(count[:9]) or 1 for count in re.findall(r"(?<!\\)\{(\d+)", pattern))
    if len(pattern) > MAX_PATTERN_CHARACTERS or math.prod(counts) > MAX_REPEATS:
        raise UsageError(
            f"A pattern may have {MAX_PATTERN_CHARACTERS:,} characters, and repeat {MAX_REPEATS:,} times."
        )
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}.") from error
