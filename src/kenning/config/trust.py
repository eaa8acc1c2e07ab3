"""The record of which workspace settings the user has agreed to."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kenning.config.agents import Agent
from kenning.config.claim_words import LIFTS, in_words
from kenning.config.levels import Level
from kenning.config.secrets import is_secret_name
from kenning.store.folders import data_folder, data_path, write_private


class Claim(Struct, frozen=True):
    """One workspace setting that needs trust. Stored agreements are digests of these fields."""

    source: str  # a file, relative to the workspace; or the variable, for a key's destination
    setting: str
    value: str
    secret: bool = False
    server: str = ""  # the MCP server that it sets up
    is_about_a_key: bool = False  # it sends one of the user's keys to the workspace's URL

    def __str__(self) -> str:
        if self.is_about_a_key:
            return f"{self.source} {self.setting} {self.value}"
        value = "(hidden)" if self.secret else self.value
        sentences = in_words(self.source, self.setting, value, self.server)
        return "\n".join(f"{self.source} {sentence}" for sentence in sentences)


def claims_of(level: Level, agents: dict[str, Agent], below: dict[str, Agent]) -> list[Claim]:
    """All that differs between the workspace as written and the workspace without trust."""

    def claim(path: Path, setting: str, value: object, secret: bool = False) -> Claim:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        return Claim(str(path.relative_to(level.base)), setting, text, secret)

    def server_claim(path: Path, name: str, server: object) -> Claim:
        return msgspec.structs.replace(claim(path, f"MCP server {name}", server), server=name)

    harmless = level.untrusted()
    config = msgspec.to_builtins(level.config)
    config["permissions.allow"] = level.config.permissions.allow
    claims = [
        claim(level.config_path, key, value)
        for key, value in config.items()
        if (value or (key, value) == ("guide", False))
        and key not in ("name", "permissions", "mcp_servers")
    ]
    for path, values in level.env_files.items():
        claims += [
            claim(path, name, value, is_secret_name(name))
            for name, value in values.items()
            if name not in harmless.env_files[path]
        ]
    for path, servers in level.mcp_files.items():
        claims += [server_claim(path, name, server) for name, server in servers.items()]
    for agent in agents.values():
        assert agent.path
        fields = agent.fields
        held = agent.untrusted(below.get(agent.name))
        limits = [
            (a.mode_limit, a.fields.tools, a.fields.allow_mcps, a.fields.block_mcp_tools)
            for a in (agent, held)
        ]
        given = {
            "modelKey": fields.model_key != held.fields.model_key and fields.model_key,
            "verify": fields.verify,
            "chatlogs": fields.chatlogs != held.fields.chatlogs,
            f"{LIFTS} {agent.name}": limits[0] != limits[1],
        }
        claims += [claim(agent.path, key, value) for key, value in given.items() if value]
        claims += [
            server_claim(agent.path.with_name("mcp.json"), name, server)
            for name, server in agent.mcp_servers.items()
        ]
    return claims


def claude_claims(level: Level, is_agreed: Callable[[Claim], bool]) -> tuple[list[Claim], Level]:
    """What Claude Code's settings claim, and the level with only what is agreed.

    Each counts by itself, since Claude Code adds a rule to them whenever the user allows a command.
    """
    claims, kept = [], {}

    def holds(path: Path, setting: str, value: object) -> bool:
        source = str(path.relative_to(level.base))
        claims.append(Claim(source, setting, msgspec.json.encode(value).decode()))
        return is_agreed(claims[-1])

    for path, given in level.claude_settings.items():
        allow = [
            rule for rule in given.permissions.allow if holds(path, "permissions.allow", [rule])
        ]
        hooks = [h for h in given.hooks if holds(path, "hooks", {f"at {h.event}": [h.command]})]
        kept[path] = replace(
            given,
            permissions=replace(given.permissions, allow=allow),
            hooks=hooks,
            disables_hooks=given.disables_hooks and holds(path, "disableAllHooks", True),
        )
    return claims, replace(level, claude_settings=kept)


def agreed_claims(workspace: Path) -> Callable[[Claim], bool]:
    record = _record(workspace)
    digests = set(record.read_text().split()) if record.exists() else set()
    return lambda claim: _digest(claim) in digests


def is_trusted(workspace: Path, claims: list[Claim]) -> bool:
    return _record(workspace).exists() and all(map(agreed_claims(workspace), claims))


def grant_trust(workspace: Path, claims: list[Claim]) -> None:
    data_folder("trust")
    write_private(_record(workspace), "\n".join(map(_digest, claims)).encode())


def revoke_trust(workspace: Path) -> None:
    _record(workspace).unlink(missing_ok=True)


def _record(workspace: Path) -> Path:
    return data_path() / "trust" / sha256(os.fsencode(workspace)).hexdigest()[:32]


def _digest(claim: Claim) -> str:
    agreed = {name: getattr(claim, name) for name in ("source", "setting", "value", "secret")}
    return sha256(msgspec.json.encode(agreed)).hexdigest()
