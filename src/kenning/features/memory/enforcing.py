"""Holds a turn to the checks that the gate cannot: on code, commits, and what must go with a change."""

import asyncio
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
from kenning.permissions.shell import syntax
from kenning.permissions.shell.analysis import analyse
from kenning.permissions.shell.expansion import UNKNOWN
from kenning.permissions.shell.options import parse_options
from kenning.permissions.shell.parser import parse
from kenning.permissions.shell.wrappers import unwrap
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
        self._is_unreviewed = False  # a call has run since the last review
        self._delegates_checks: dict[Check, set[str]] = {}  # each with the files that it covers

    async def screen(self, checks: list[Check], call: Call) -> None:
        """Refuses a call that can be seen to break a rule."""
        root, effects = self._context.root, call.action.effects
        breaches = []
        if any(isinstance(effect, Write) for effect in effects) and (
            code := _of_kind(checks, "code")
        ):
            changes = _previewed(call)
            if await self._find(code, partial(in_code, changes=changes, root=root)):
                # An earlier call may have cut those lines elsewhere.
                cut = [LineChanges(c.path, removed=c.removed) for c in await self._changes()]
                breaches += await self._find(
                    code, partial(in_code, changes=changes + cut, root=root)
                )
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

    def note_call(self, checks: list[Check], call: Call, *, by_delegate: bool) -> None:
        root, self._is_unreviewed = self._context.root, True
        for check in checks if by_delegate else []:
            self._delegates_checks.setdefault(check, set()).update(call.changed)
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
        context, breaches = self._context, await self._breaches(checks)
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

    async def report_unreviewed(self, checks: list[Check]) -> None:
        """For a turn that was cut short, whose lines the next one will take for old code."""
        if self._is_unreviewed and (breaches := await self._breaches(checks)):
            self._context.emit(Notice(f"Left broken:\n{_listing(breaches)}", "warning"))

    async def _breaches(self, checks: list[Check]) -> list[Breach]:
        """Of the turn so far. A rule for one agent alone covers the files that this agent changed."""
        root, everything, self._is_unreviewed = self._context.root, await self._changes(), False
        span = f"{self._head}..HEAD" if self._head else "HEAD"
        commits = git_history.messages(root, span, self._began) if self._head is not None else {}
        narrow = {c: paths for c, paths in self._delegates_checks.items() if c not in checks}

        def breaches_of(check: Check) -> list[Breach]:
            if check.kind == "command":
                missing = f"run `{check.pattern.removesuffix(' *')}` by itself, and make it succeed"
                return (
                    [check.breach("since the last change", missing)] if check in self._owed else []
                )
            if check.kind == "commit":
                return [] if check in narrow else in_commits(check, commits)
            changes = [c for c in everything if check not in narrow or c.path in narrow[check]]
            return (in_code if check.kind == "code" else missing_edit)(check, changes, root)

        breaches = await self._find([*checks, *narrow], breaches_of)
        self._count(breaches)
        return breaches

    async def _changes(self) -> list[LineChanges]:
        context = self._context
        return await context.changed_lines() if context.turn.changed_files else []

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
    try:
        return list(_deciding(parse(line)))
    except syntax.UnprovenError:
        return []


def _deciding(node: syntax.Node) -> Iterator[str]:
    match node:
        case syntax.Block([*_, last]) | syntax.Subshells([syntax.Block() as last]):
            yield from _deciding(last)
        case syntax.Chain(links) if all(operator == "&&" for operator, _ in links):
            for _, link in links:
                yield from _deciding(link)
        case syntax.Redirected(body):
            yield from _deciding(body)
        case syntax.Simple():
            # What is substituted is left out, since it decides nothing.
            words = ["".join(p.text for p in w if isinstance(p, syntax.Text)) for w in node.words]
            if words and (wrapped := unwrap(words, "")) and wrapped.script:
                yield from _deciding_commands(wrapped.script)
            else:
                yield shlex.join(words)
