"""What a call or a whole turn breaks, whichever assistant is at work."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from kenning.features.memory.checks import (
    Check,
    SlowPatternError,
    in_code,
    in_commits,
    missing_edit,
)
from kenning.protocol.errors import KenError
from kenning.protocol.knowledge import Breach
from kenning.workspace.line_changes import LineChanges

MAX_RETURNS = 3  # times that the model is sent back in one turn
MAX_SHOWN = 20


def in_turn(
    check: Check,
    changes: Sequence[LineChanges],
    commits: Mapping[str, str],
    root: Path,
    *,
    is_owed: bool,
) -> list[Breach]:
    """`is_owed` if it requires a command that has not succeeded since the last change."""
    if check.kind == "command":
        missing = f"run `{check.pattern.removesuffix(' *')}` by itself, and make it succeed"
        return [check.breach("since the last change", missing)] if is_owed else []
    if check.kind == "commit":
        return in_commits(check, commits)
    return (in_code if check.kind == "code" else missing_edit)(check, changes, root)


def left_in_commits(
    code: list[Check], head: str, caught: Collection[tuple[str, str]], root: Path
) -> list[Breach]:
    """Lines that were mended only after they had been committed.

    `caught` has the item and detail of the turn's breaches, so that nothing pulled is blamed.
    """
    if not (code and head and caught):
        return []
    from kenning.workspace.git_history import changed_lines

    try:
        committed, found = changed_lines(root, f"{head}..HEAD", staged=False), []
    except KenError:  # the turn went to a branch with no common history
        return []
    for check in code:
        with suppress(SlowPatternError):  # the turn's own review has said so
            found += in_code(check, committed, root)
    return [
        replace(breach, detail=f"{breach.detail}; still in HEAD, so commit the fix")
        for breach in found
        if (breach.item, breach.detail) in caught
    ]


def refusal(breaches: list[Breach]) -> str:
    return f"Refused, since it breaks what the user said:\n{listing(breaches)}"


def objection(breaches: list[Breach]) -> str:
    return f"The turn cannot end while it breaks what the user said. Put this right:\n{listing(breaches)}"


def of_kind(checks: list[Check], kind: str) -> list[Check]:
    return [check for check in checks if check.kind == kind]


def listing(breaches: list[Breach]) -> str:
    more = [f"… and {len(breaches) - MAX_SHOWN:,} more"] if len(breaches) > MAX_SHOWN else []
    return "\n".join([*map(str, breaches[:MAX_SHOWN]), *more])
