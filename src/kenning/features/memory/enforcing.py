"""Holds a turn to the checks that the gate cannot: on code, commits, and what must go with a change."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from kenning.agent.feature import Call
from kenning.features.memory.checks import (
    Check,
    SlowPatternError,
    in_code,
    in_commits,
)
from kenning.features.memory.command_lines import commit_messages, deciding_commands
from kenning.features.memory.holding import (
    MAX_RETURNS,
    MAX_SHOWN,
    in_turn,
    left_in_commits,
    listing,
    objection,
    of_kind,
    refusal,
)
from kenning.features.memory.in_session import SessionMemory
from kenning.features.memory.storage import rows
from kenning.protocol.effects import Run, Write
from kenning.protocol.errors import RefusedError, ToolError
from kenning.protocol.events import Choice, Notice
from kenning.protocol.knowledge import Breach
from kenning.protocol.messages import Text, note
from kenning.workspace import git_history
from kenning.workspace.git import commit_id
from kenning.workspace.line_changes import LineChanges, parse_diff

_HOW_TO_WAIVE = (
    "\nFor an exception, the user must say so. If the call is repeated, they are then asked."
)


class Enforcer:
    """One for the user's turn, which its delegates share."""

    def __init__(self, memory: SessionMemory) -> None:
        self._memory, self._context, self._waived = memory, memory.context, memory.waived
        self._began = time.time()
        self._head: str | None = None  # before the turn's first commit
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
            code := of_kind(checks, "code")
        ):
            changes = _previewed(call)
            if await self._find(code, partial(in_code, changes=changes, root=root)):
                # An earlier call may have cut those lines elsewhere.
                cut = [LineChanges(c.path, removed=c.removed) for c in await self._changes()]
                breaches += await self._find(
                    code, partial(in_code, changes=changes + cut, root=root)
                )
        commands = [effect.command for effect in effects if isinstance(effect, Run)]
        commit = of_kind(checks, "commit")
        if commands and self._head is None and (commit or "commit" in commands[0]):
            self._head = commit_id(root, "HEAD")
        if commands and commit:
            for message in commit_messages(commands[0], root, self._context.env):
                breaches += await self._find(commit, partial(in_commits, messages={"": message}))
        self._refusals.update({breach.item for breach in breaches})
        # The model has tried it again, so it may have a reason that the user shares.
        await self._offer_waivers(
            [breach for breach in breaches if self._refusals[breach.item] == 2]
        )
        if breaches := [breach for breach in breaches if breach.item not in self._waived]:
            self._count(breaches)
            can_waive = self._context.can_ask and self._refusals[breaches[0].item] == 1
            raise RefusedError(refusal(breaches) + _HOW_TO_WAIVE * can_waive)

    def note_call(self, checks: list[Check], call: Call, *, by_delegate: bool) -> None:
        root, self._is_unreviewed = self._context.root, True
        for check in checks if by_delegate else []:
            self._delegates_checks.setdefault(check, set()).update(call.changed)
        line = next((e.command for e in call.action.effects if isinstance(e, Run)), "")
        required = of_kind(checks, "command")
        has_passed = (
            call.result and not call.result.is_error and not call.arguments.get("background")
        )
        deciding = deciding_commands(line) if has_passed and required else []
        for check in required:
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
            context.emit(Notice(f"Still broken:\n{listing(breaches)}", "warning"))
            return None
        self._returns += 1
        context.emit(Notice(f"Sent back for your rules:\n{listing(breaches)}"))
        return note("rules", objection(breaches))

    async def report_unreviewed(self, checks: list[Check]) -> None:
        """For a turn that was cut short, whose lines the next one will take for old code."""
        if self._is_unreviewed and (breaches := await self._breaches(checks)):
            self._context.emit(Notice(f"Left broken:\n{listing(breaches)}", "warning"))

    async def _breaches(self, checks: list[Check]) -> list[Breach]:
        """Of the turn so far. A rule for one agent alone covers the files that this agent changed."""
        root, everything, self._is_unreviewed = self._context.root, await self._changes(), False
        span = f"{self._head}..HEAD" if self._head else "HEAD"
        commits = git_history.messages(root, span, self._began) if self._head is not None else {}
        narrow = {c: paths for c, paths in self._delegates_checks.items() if c not in checks}

        def breaches_of(check: Check) -> list[Breach]:
            changes = [c for c in everything if check not in narrow or c.path in narrow[check]]
            made = {} if check in narrow else commits
            return in_turn(check, changes, made, root, is_owed=check in self._owed)

        breaches = await self._find([*checks, *narrow], breaches_of)
        self._count(breaches)
        code = [check for check in of_kind(checks, "code") if check.item not in self._waived]
        return breaches or await asyncio.to_thread(
            left_in_commits, code, self._head or "", self._counted, root
        )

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
            detail = listing([breach for breach in breaches if breach.item == item])
            if (
                await self._context.ask("guard", "Waive this rule once?", choices, detail)
            ).choice == "yes":
                self._waived.add(item)

    def _count(self, breaches: list[Breach]) -> None:
        for breach in breaches[:MAX_SHOWN]:
            if (breach.item, breach.detail) not in self._counted:
                self._counted.add((breach.item, breach.detail))
                rows.count_catch(self._memory.view, breach.item, f"{breach.place}: {breach.detail}")


def _previewed(call: Call) -> list[LineChanges]:
    """A diff that is too long to show is cut. The end of the turn sees the rest."""
    try:
        return [change for diff in call.action.preview() for change in parse_diff(diff.diff)]
    except (ToolError, OSError):  # the call itself will say what is wrong
        return []
