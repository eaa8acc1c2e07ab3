"""A workspace's settings, agents, trust and database, which all its sessions share."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.config import unkept
from kenning.config.agents import BUILT_IN, Agent, read_agents
from kenning.config.env_secrets import EnvSecrets
from kenning.config.files import broken, line_of
from kenning.config.levels import FOLDER, Level, read_level
from kenning.config.settings import Settings
from kenning.config.trust import (
    Claim,
    agreed_claims,
    claims_of,
    claude_claims,
    grant_trust,
    is_trusted,
    revoke_trust,
)
from kenning.permissions.rules import parse_rule
from kenning.permissions.saved import Decision, sandbox_preference
from kenning.protocol.caller import Caller
from kenning.protocol.errors import SessionBusyError, UsageError
from kenning.store.database import connect
from kenning.store.folders import locked
from kenning.workspace.identity import Identity, identify
from kenning.workspace.programs import distrust

if TYPE_CHECKING:
    from kenning.store.sessions import SessionStore
    from kenning.workspace.worktrees import Worktree

_LONG_LOG_BYTES = 500_000


class ProjectState:
    settings: Settings
    agents: dict[str, Agent]
    claims: list[Claim]  # the workspace's settings that need trust, whether they have it or not
    new_claims: list[Claim]  # those that the user has not agreed to before
    trusted: bool
    warnings: list[str]

    def __init__(
        self, root: Path, caller: Caller, *, trust: bool, user_settings_only: bool
    ) -> None:
        if trust:
            caller.require_user("trust a workspace")
        self.root, self.caller = root, caller
        self.trusted_for_now = trust
        self.declined_claims: list[Claim] = []  # which are not asked about again
        self._user_settings_only = user_settings_only
        self._thread = threading.local()
        self.declined_unkept: set[Path] = set()  # nor are these
        self.env_secrets = EnvSecrets(root)
        distrust([root])
        self.reload()

    @property
    def name(self) -> str:
        return self.settings.levels[-1].config.name or self.root.name

    @property
    def db(self) -> sqlite3.Connection:
        """The calling thread's own connection."""
        if not hasattr(self._thread, "db"):
            self._thread.db = connect(self._db_path)
        db: sqlite3.Connection = self._thread.db
        return db

    @cached_property
    def _db_path(self) -> Path:
        return self.settings.db_path

    @cached_property
    def identity(self) -> Identity:
        return identify(self.db, self.root)

    @property
    def store(self) -> "SessionStore":
        from kenning.store.sessions import SessionStore

        _ = self.identity  # a project that has moved takes its conversations along first
        return SessionStore(self.db)

    def worktree(self, name: str, source: Path | None = None) -> "Worktree":
        """It need not exist. Without a name it is a new one. It branches off `source`, or the root."""
        from kenning.workspace.worktrees import Worktree

        return Worktree(self.identity.project, name, source or self.root)

    def working_root(self, worktree: str) -> Path:
        return self.worktree(worktree).root if worktree else self.root

    def level(self, *, is_global: bool) -> Level:
        return self.settings.levels[0 if is_global else -1]

    def reload(self) -> None:
        """Reads the settings and agents again. If a file is broken, nothing changes."""
        warnings: list[str] = []
        environment = self.caller.environment
        levels = [read_level(Path.home(), warnings, is_workspace=False, outer=environment)]
        agents = {agent.name: agent for agent in BUILT_IN} | read_agents(levels[0], warnings)
        claims, trusted = [], True
        claudes: list[Claim] = []
        is_agreed = agreed_claims(self.root)
        if self.root != Path.home().resolve() and not self._user_settings_only:
            level = read_level(self.root, warnings, is_workspace=True)
            if not levels[0].config.claude_code:
                level = replace(level, claude_settings={})
            claudes, level = claude_claims(level, lambda c: self.trusted_for_now or is_agreed(c))
            own = {  # those written for Claude Code are below the user's own
                name: agent
                for name, agent in read_agents(level, warnings).items()
                if agent.origin != "claude" or name not in agents or agents[name].folder is None
            }
            claims, problem = claims_of(level, own, agents), None
            try:
                if claims:
                    from kenning.models.endpoints import Resolver

                    claims += Resolver(Settings([*levels, level], environment)).key_claims()
            except UsageError as error:
                problem = error  # it must not stop a user who does not trust the workspace anyway
            trusted = self.trusted_for_now or is_trusted(self.root, claims)
            if problem and not trusted:
                warnings.append(str(problem))
            agreed = is_trusted(self.root, [claim for claim in claims if claim.setting == "hooks"])
            levels.append(level if trusted else level.untrusted(hooks_were_agreed=agreed))
            agents |= {n: a if trusted else a.untrusted(agents.get(n)) for n, a in own.items()}
        for level in levels:
            _check_rules(level)
        preferred = sandbox_preference(self.root)
        self.settings = Settings(levels, environment, self.env_secrets.values, preferred)
        self.agents, self.claims, self.trusted, self.warnings = (
            agents,
            claims + claudes,
            trusted,
            warnings,
        )
        self.new_claims = [claim for claim in self.claims if not is_agreed(claim)]
        self._unagreed = [claim for claim in claudes if claim in self.new_claims]

    @property
    def left_out(self) -> list[Claim]:
        if not self.trusted:
            return self.claims
        return [] if self.trusted_for_now else self._unagreed

    def knowledge_files(self) -> list[Path]:
        patterns = (".agents/knowledge.md", ".agents/agents/*/memory.md")
        return [path for pattern in patterns for path in sorted(self.root.glob(pattern))]

    @contextmanager
    def holding(self, session_id: str) -> Iterator[None]:
        """Only one holder at a time writes to a session."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(f"session-{session_id}", wait=False))
            except BlockingIOError:
                raise SessionBusyError(session_id) from None
            yield

    def trust(self) -> None:
        """Records the user's agreement to `claims`, as they were when last read and shown."""
        self.caller.require_user("change trust")
        grant_trust(self.root, self.claims)
        self.reload()

    def revoke_trust(self) -> None:
        self.caller.require_user("change trust")
        revoke_trust(self.root)
        self.reload()

    @contextmanager
    def editing_settings(self) -> Iterator[None]:
        """Around a change that the user asked for, which need not then be trusted separately."""
        self.caller.require_user("change settings")
        self.reload()
        before = self._settled_claims
        all_agreed = is_trusted(self.root, before) or not (before or self.knowledge_files())
        folder = self.root / FOLDER
        was_held = folder in self.unkept()
        yield
        self.keep([] if was_held else [folder])  # a job may be running while it is first made
        if all_agreed and self._settled_claims != before:
            grant_trust(self.root, self._settled_claims)
            self.reload()

    @property
    def _settled_claims(self) -> list[Claim]:
        """Without those of Claude Code's that still wait."""
        return [claim for claim in self.claims if claim not in self._unagreed]

    def set_rule(self, decision: Decision, rule: str, *, is_global: bool, keep: bool) -> None:
        """Adds it to a config.json, or removes it."""
        from kenning.config.editing import set_json

        with self.editing_settings():
            level = self.level(is_global=is_global).as_written()
            others = [text for text in getattr(level.config.permissions, decision) if text != rule]
            set_json(
                level.config_path, ("permissions", decision), [*others, rule] if keep else others
            )

    def unkept(self) -> dict[Path, bool]:
        """The settings that are not loaded until the user keeps them, each with whether it is new."""
        bases = self.root, Path.home().resolve()
        return {path: is_new for path, is_new in unkept.unkept().items() if path.parent in bases}

    def keep(self, paths: Iterable[Path]) -> None:
        self.caller.require_user("keep settings that a command wrote")
        unkept.keep(paths)
        self.reload()

    def leave_quickly(self) -> None:
        """Closing waits for the disk. But until one does, each new process reads all of the log."""
        with suppress(OSError):
            if os.stat(f"{self._db_path}-wal").st_size > _LONG_LOG_BYTES:
                self.disconnect()

    def disconnect(self) -> None:
        if hasattr(self._thread, "db"):
            self.db.close()


def _check_rules(level: Level) -> None:
    rules = level.config.permissions
    for text in [*rules.allow, *rules.ask, *rules.deny]:
        try:
            parse_rule(text)
        except UsageError as error:
            raise broken(level.config_path, line_of(level.config_path, text), str(error)) from error
