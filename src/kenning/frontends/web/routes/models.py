"""Models and their keys. A key can be set or removed, and is never sent back."""

from typing import Annotated

import msgspec
from litestar import delete, get, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

from kenning.app.authoring import level_of
from kenning.config.editing import set_json, set_variable
from kenning.config.schema import ModelEntry
from kenning.config.secrets import redact
from kenning.config.settings import Settings
from kenning.frontends.web.routes.dependencies import TheWorkspace
from kenning.models.choices import ModelOption, list_choices, save_choice
from kenning.models.endpoints import Resolver
from kenning.models.providers import PROVIDERS
from kenning.protocol.errors import UsageError
from kenning.protocol.words import did_you_mean


class NamedModel(Struct):
    name: str
    is_global: bool
    entry: ModelEntry


class KeyRow(Struct):
    variable: str
    serves: str
    source: str  # empty if it is not set
    removable: bool


class ModelSettings(Struct):
    default: str
    problem: str
    is_unset: bool  # neither a model nor a key is set, so the default is embedded
    providers: list[str]
    entries: list[NamedModel]
    keys: list[KeyRow]


class DefaultModel(Struct):
    name: Annotated[str, Meta(min_length=1)]
    is_global: bool = True


class Key(Struct):
    value: Annotated[str, Meta(pattern=r"^\s*\S+\s*$", max_length=10_000)]


class Said(Struct):
    text: str


def _key_variables(settings: Settings) -> dict[str, str]:
    usual = {p.key_names[0]: p.name for p in reversed(PROVIDERS.values()) if p.key_names}
    named = {entry.key_env: name for name, entry in settings.config.models.items() if entry.key_env}
    return dict(reversed((named | usual).items()))


@get("/models")
async def list_models(workspace: TheWorkspace) -> list[ModelOption]:
    return await list_choices(workspace.project.settings)


@get("/model-settings")
async def model_settings(workspace: TheWorkspace) -> ModelSettings:
    workspace.project.reload()
    settings = workspace.project.settings
    resolver = Resolver(settings)
    try:
        endpoint = resolver.resolve()
        default, problem = endpoint.name, ""
        is_unset = not (endpoint.key or resolver.is_configured())
    except UsageError as error:
        default, problem, is_unset = "", str(error), False
    entries = [
        NamedModel(name, not level.is_workspace, _without_password(entry))
        for level in settings.levels
        for name, entry in level.config.models.items()
    ]
    keys, own_file = [], str(settings.levels[0].folder / ".env")
    for variable, serves in _key_variables(settings).items():
        source = value.source if (value := settings.lookup(variable)) else ""
        keys.append(KeyRow(variable, serves, source, source == own_file))
    return ModelSettings(default, problem, is_unset, list(PROVIDERS), entries, keys)


def _without_password(entry: ModelEntry) -> ModelEntry:
    return msgspec.structs.replace(entry, base_url=entry.base_url and redact(entry.base_url, ()))


@put("/default-model")
async def set_default_model(workspace: TheWorkspace, data: JSONBody[DefaultModel]) -> Said:
    with workspace.editing() as project:
        return Said(save_choice(project.settings, data.name, in_workspace=not data.is_global))


@put("/named-models", status_code=204)
async def save_named_model(workspace: TheWorkspace, data: JSONBody[NamedModel]) -> None:
    entry = data.entry
    if entry.provider not in PROVIDERS:
        raise UsageError(
            f"No provider {entry.provider!r}.{did_you_mean(entry.provider, PROVIDERS)}"
        )
    if not (data.name.strip() and entry.model.strip()):
        raise UsageError("Give both a name of your own and the provider's name for the model.")
    with workspace.editing() as project:
        level = level_of(project, is_global=data.is_global)
        old = level.config.models.get(data.name)
        if old and _without_password(old).base_url == entry.base_url:
            entry = msgspec.structs.replace(entry, base_url=old.base_url)
        set_json(level.config_path, ("models", data.name.strip()), msgspec.to_builtins(entry))


@delete("/named-models")
async def delete_named_model(
    workspace: TheWorkspace, name: FromQuery[str], is_global: FromQuery[bool]
) -> None:
    with workspace.editing() as project:
        set_json(level_of(project, is_global=is_global).config_path, ("models", name), None)


@put("/keys/{variable:str}", status_code=204)
async def set_key(workspace: TheWorkspace, variable: FromPath[str], data: JSONBody[Key]) -> None:
    _write_key(workspace, variable, data.value.strip())


@delete("/keys/{variable:str}")
async def delete_key(workspace: TheWorkspace, variable: FromPath[str]) -> None:
    _write_key(workspace, variable, None)


def _write_key(workspace: TheWorkspace, variable: str, value: str | None) -> None:
    with workspace.editing() as project:
        if variable not in _key_variables(project.settings):
            raise UsageError(f"No provider or named model reads {variable}.")
        set_variable(level_of(project, is_global=True).folder / ".env", variable, value)


HANDLERS = [
    *(list_models, model_settings, set_default_model),
    *(save_named_model, delete_named_model, set_key, delete_key),
]
