"""Holds a turn to the checks that the gate cannot: on code, commits, and what must go with a change."""

import asyncio
import re
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from kenning.agent.feature import Call
from kenning.features.memory.checks import (
    Check,
    SlowPatternError,
    in_code,
    in_commits,
    missing_edit,
)
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.storage import rows
from kenning.permissions.programs.operands import named
from kenning.permissions.shell.analysis import analyse
from kenning.permissions.shell.expansion import UNKNOWN
from kenning.permissions.shell.options import parse_options
from kenning.protocol.effects import Run, Write
from kenning.protocol.errors import RefusedError, ToolError
from kenning.protocol.events import Choice, Notice
from kenning.protocol.knowledge import Breach
from kenning.protocol.messages import Text, note
from kenning.workspace import git_history
from kenning.workspace.diffs import LineChanges, parse_diff
from kenning.workspace.git import read_git

MAX_RETURNS = 3  # times that the model is sent back in one turn
MAX_SHOWN = 20


class Enforcer:
    """One for the user's turn, which its delegates share."""

    def __init__(self, memory: SessionMemory) -> None:
        self._memory, self._context, self._waived = memory, memory.context, memory.waived
        self._began = time.time()
        self._head: str | None = None  # before the turn's first command
        self._owed: set[Check] = set()  # required commands that have not succeeded since a change
        self._refusals: Counter[str] = Counter()  # by item
        self._counted: set[tuple[str, str]] = set()
        self._returns = 0

    async def screen(self, checks: list[Check], call: Call) -> None:
        """Refuses a call that can be seen to break a rule."""
        root, effects = self._context.root, call.action.effects
        breaches = []
        if any(isinstance(effect, Write) for effect in effects) and (
            code := _of_kind(checks, "code")
        ):
            changes = _previewed(call)
            breaches += await self._find(code, lambda check: in_code(check, changes, root))
        commands = [effect.command for effect in effects if isinstance(effect, Run)]
        if commands and (commit := _of_kind(checks, "commit")):
            if self._head is None:
                self._head = read_git(root, "rev-parse", "--verify", "-q", "HEAD").strip()
            for message in _commit_messages(commands[0], root, self._context.env):
                breaches += await self._find(commit, partial(in_commits, messages={"": message}))
        self._refusals.update({breach.item for breach in breaches})
        # The model has tried it again, so it may have a reason that the user shares.
        await self._offer_waivers(
            [breach for breach in breaches if self._refusals[breach.item] == 2]
        )
        if breaches := [breach for breach in breaches if breach.item not in self._waived]:
            self._count(breaches)
            raise RefusedError(
                f"Refused, since it breaks what the user said:\n{_listing(breaches)}"
            )

    def note_call(self, checks: list[Check], call: Call) -> None:
        root = self._context.root
        line = next((e.command for e in call.action.effects if isinstance(e, Run)), "")
        has_passed = (
            call.result and not call.result.is_error and not call.arguments.get("background")
        )
        deciding = _deciding_commands(line) if has_passed else []
        for check in _of_kind(checks, "command"):
            is_called_for = any(check.applies_to(path, root) for path in call.changed)
            if is_called_for:
                self._owed.add(check)
            # In a line that changed files too, only the last command is known to have come after.
            if any(
                check.rule.matches(Run(one), root) for one in deciding[-1 if is_called_for else 0 :]
            ):
                self._owed.discard(check)

    async def review(self, checks: list[Check]) -> Text | None:
        context, root = self._context, self._context.root
        changes = await context.changed_lines() if context.turn.changed_files else []
        span = f"{self._head}..HEAD" if self._head else "HEAD"
        commits = git_history.messages(root, span, self._began) if self._head is not None else {}

        def breaches_of(check: Check) -> list[Breach]:
            if check.kind == "command":
                missing = f"run `{check.pattern.removesuffix(' *')}` by itself, and make it succeed"
                return (
                    [check.breach("since the last change", missing)] if check in self._owed else []
                )
            if check.kind == "commit":
                return in_commits(check, commits)
            return (in_code if check.kind == "code" else missing_edit)(check, changes, root)

        breaches = await self._find(checks, breaches_of)
        self._count(breaches)
        if self._returns == MAX_RETURNS:
            await self._offer_waivers(breaches)
            breaches = [breach for breach in breaches if breach.item not in self._waived]
        context.turn.broke_a_rule = bool(breaches)
        if not breaches:
            return None
        if self._returns == MAX_RETURNS:
            context.emit(Notice(f"Still broken:\n{_listing(breaches)}", "warning"))
            return None
        self._returns += 1
        context.emit(Notice(f"Sent back for your rules:\n{_listing(breaches)}"))
        return note(
            "rules",
            f"The turn cannot end while it breaks what the user said. Put this right:\n{_listing(breaches)}",
        )

    async def _find(
        self, checks: list[Check], find: Callable[[Check], list[Breach]]
    ) -> list[Breach]:
        slow = []

        def work() -> list[Breach]:
            found = []
            for check in checks:
                try:
                    found += find(check) if check.item not in self._waived else []
                except SlowPatternError as error:
                    slow.append(str(error))
            return found

        breaches = await asyncio.to_thread(work)
        for problem in slow:
            self._context.notify_once(problem)
        return breaches

    async def _offer_waivers(self, breaches: list[Breach]) -> None:
        choices = [Choice("no", "No, hold to it"), Choice("yes", "Yes, for this turn")]
        for item in dict.fromkeys(breach.item for breach in breaches):
            detail = _listing([breach for breach in breaches if breach.item == item])
            if (
                await self._context.ask("guard", "Waive this rule once?", choices, detail)
            ).choice == "yes":
                self._waived.add(item)

    def _count(self, breaches: list[Breach]) -> None:
        for breach in breaches[:MAX_SHOWN]:
            if (breach.item, breach.detail) not in self._counted:
                self._counted.add((breach.item, breach.detail))
                rows.count_catch(self._memory.view, breach.item, f"{breach.place}: {breach.detail}")


def _of_kind(checks: list[Check], kind: str) -> list[Check]:
    return [check for check in checks if check.kind == kind]


def _listing(breaches: list[Breach]) -> str:
    more = [f"… and {len(breaches) - MAX_SHOWN:,} more"] if len(breaches) > MAX_SHOWN else []
    return "\n".join([*map(str, breaches[:MAX_SHOWN]), *more])


def _previewed(call: Call) -> list[LineChanges]:
    """A diff that is too long to show is cut. The end of the turn sees the rest."""
    try:
        return [change for diff in call.action.preview() for change in parse_diff(diff.diff)]
    except (ToolError, OSError):  # the call itself will say what is wrong
        return []


def _commit_messages(line: str, root: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Those that are spelled out. Any other is checked once it is committed."""
    for command in analyse(line, root, env).commands if "commit" in line else []:
        name, words = named(command) if command.words else ("", [])
        if name == "git commit":
            parts = parse_options(words, "-m= --message=", strict=False).values("-m", "--message")
            if parts and not any(UNKNOWN in part for part in parts):
                yield "\n\n".join(parts)


def _deciding_commands(line: str) -> list[str]:
    """The commands whose success a line's success proves. A pipe or `||` proves nothing."""
    lexer = shlex.shlex(line.strip().rstrip(";"), posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split = " \t", True
    chain: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word == "&&":
                chain.append([])
            elif word and not word.strip(";\n"):
                chain = [[]]
            else:
                chain[-1].append(word)
    except ValueError:
        return []
    commands = [re.sub(r"> & (?=\d)", ">&", " ".join(words)) for words in chain]
    if any("||" in words for words in chain):
        return []
    return [one for one in commands if not re.search(r"(?:^| )(?:\||\|&|&)(?: |$)", one)]
