"""Each setting in force, and where it came from."""

import msgspec
from msgspec import Struct

from kenning.agent.project_state import ProjectState
from kenning.config.logs import log_path
from kenning.config.secrets import redacted_for_display
from kenning.config.settings import VARIABLES
from kenning.models.endpoints import Resolver
from kenning.models.providers import PROVIDERS
from kenning.protocol.errors import UsageError

MASK = "********"


class SettingRow(Struct, frozen=True):
    name: str
    value: str
    source: str


def describe_settings(project: ProjectState) -> list[SettingRow]:
    settings = project.settings
    resolver = Resolver(settings)
    try:
        endpoint = resolver.resolve()
        model = f"{endpoint.name} at {endpoint.base_url}" if endpoint.base_url else endpoint.name
        model += f", with {endpoint.key.name}" if endpoint.key else ""
    except UsageError as error:
        model = f"none: {error}"
    rows = [
        SettingRow(
            "workspace",
            str(project.root),
            "not trusted" if project.left_out else "trusted" if project.trusted else "found",
        ),
        SettingRow("model in use", model, "resolved"),
        SettingRow(
            "database", str(settings.db_path), "db_path" if settings.config.db_path else "default"
        ),
        SettingRow("log", str(log_path()), "default"),
    ]
    keys = resolver.key_names()
    for name in dict.fromkeys(
        [*VARIABLES, *sorted(keys), *(n for p in PROVIDERS.values() for n in p.url_names)]
    ):
        if value := settings.lookup(name):
            rows.append(SettingRow(name, MASK if name in keys else value.text, value.source))
        elif name in VARIABLES:
            rows.append(SettingRow(name, VARIABLES[name], "default"))
    for level in settings.levels:
        for key, given in msgspec.to_builtins(level.config).items():
            if given and key != "mcp_servers":
                text = given if isinstance(given, str) else msgspec.json.encode(given).decode()
                rows.append(SettingRow(key, text, str(level.config_path)))
        for path, servers in level.mcp_files.items():
            rows += [
                SettingRow(
                    f"mcp_servers.{name}",
                    server.command or (server.url or "").partition("?")[0],
                    str(path),
                )
                for name, server in servers.items()
            ]
    rows += [
        SettingRow(claim.setting, "(left out until `ken trust`)", claim.source)
        for claim in project.left_out
        if not claim.is_about_a_key
    ]
    secrets = settings.secrets()
    return [
        SettingRow(row.name, redacted_for_display(row.value, secrets), row.source) for row in rows
    ]
