"""Puts one sandboxed command's connections through the gate, as it makes them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from kenning.protocol.effects import Connect
from kenning.protocol.errors import KenError, RefusedError
from kenning.tools.base import Grant, ToolContext
from kenning.workspace.sandbox.packages import USUAL_REGISTRIES, mirrors

MAX_HOSTS = 50  # that one command is refused, or has the user asked about
_OFFLINE = "Refused: Kenning is offline (KEN_OFFLINE)."


class Admission:
    def __init__(self, context: ToolContext, grant: Grant, tell: Callable[[str], None]) -> None:
        self._context, self._grant, self._tell = context, grant, tell
        self._answers: dict[Connect, str] = {}  # empty for a yes. Clients retry
        self._turns: dict[Connect, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._asking: dict[asyncio.Task[object], str] = {}  # each with its host
        self._waited = self._since = 0.0
        self._has_ended = False

    @property
    def waited(self) -> float:
        """The seconds in which a question was open."""
        return self._waited + (time.monotonic() - self._since if self._asking else 0)

    @property
    def has_refused(self) -> bool:
        return any(self._answers.values())

    def outcome(self, host: str, private: bool = False) -> str:
        """What the gate would say, without asking."""
        if self._context.settings.offline:
            return "deny"
        return self._context.gate.judge([self._effect(host, private)]).outcome

    async def admit(self, host: str, private: bool) -> None:
        """Raises RefusedError."""
        effect, context = self._effect(host, private), self._context
        outcome = self.outcome(host, private)
        if outcome == "allow":
            return
        if effect not in self._turns and len(self._turns) >= MAX_HOSTS:
            raise RefusedError(f"Refused: the command has tried over {MAX_HOSTS} hosts.")
        async with self._turns[effect]:
            if self._has_ended:
                raise RefusedError("The command has ended.")
            if effect not in self._answers or (outcome == "deny" and not self._answers[effect]):
                refusal = _OFFLINE if context.settings.offline else await self._ask(effect)
                if refusal:
                    self._tell(f"[The sandbox blocked a connection to {host}. {refusal}]")
                self._answers[effect] = refusal
        if self._answers[effect]:
            raise RefusedError(f"{host}: {self._answers[effect]}")

    def withdraw(self) -> list[str]:
        """Takes back the questions of a command that has ended. Returns their hosts."""
        self._has_ended = True
        return [host for task, host in self._asking.items() if task.cancel()]

    async def _ask(self, effect: Connect) -> str:
        task = asyncio.current_task()
        assert task
        self._since = self._since if self._asking else time.monotonic()
        self._asking[task] = effect.host
        try:
            await self._grant.request([effect], effect.host)
        except KenError as error:
            return str(error)
        else:
            return ""
        finally:
            self._waited, self._since = self.waited, time.monotonic()
            del self._asking[task]

    def _effect(self, host: str, private: bool) -> Connect:
        is_registry = host in USUAL_REGISTRIES or host in self._mirrors
        # The user's own mirror may well be private.
        return Connect(host, private and not is_registry, is_registry)

    @cached_property
    def _mirrors(self) -> set[str]:
        return mirrors(self._context.env, self._context.gate.places.writable)
