"""Models and their keys. A key can be set or removed, and is never sent back."""

from typing import Annotated

from litestar import delete, get, put
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

from kenning.app.models import ModelOption, ModelSettings, NamedModel
from kenning.frontends.web.routes.dependencies import TheWorkspace


class DefaultModel(Struct):
    name: Annotated[str, Meta(min_length=1)]
    is_global: bool = True


class Key(Struct):
    value: Annotated[str, Meta(pattern=r"^\s*\S+\s*$", max_length=10_000)]


class Said(Struct):
    text: str


@get("/models")
async def list_models(workspace: TheWorkspace) -> list[ModelOption]:
    return await workspace.project.models.at_hand()


@get("/model-settings")
async def model_settings(workspace: TheWorkspace) -> ModelSettings:
    workspace.project.reload()
    return workspace.project.models.overview()


@put("/default-model")
async def set_default_model(workspace: TheWorkspace, data: JSONBody[DefaultModel]) -> Said:
    with workspace.editing() as project:
        return Said(project.models.use(data.name, in_workspace=not data.is_global))


@put("/named-models", status_code=204)
async def save_named_model(workspace: TheWorkspace, data: JSONBody[NamedModel]) -> None:
    with workspace.editing() as project:
        project.models.save_named(data)


@delete("/named-models")
async def delete_named_model(
    workspace: TheWorkspace, name: FromQuery[str], is_global: FromQuery[bool]
) -> None:
    with workspace.editing() as project:
        project.models.delete_named(name, is_global=is_global)


@put("/keys/{variable:str}", status_code=204)
async def set_key(workspace: TheWorkspace, variable: FromPath[str], data: JSONBody[Key]) -> None:
    with workspace.editing() as project:
        project.models.set_key(variable, data.value.strip())


@delete("/keys/{variable:str}")
async def delete_key(workspace: TheWorkspace, variable: FromPath[str]) -> None:
    with workspace.editing() as project:
        project.models.set_key(variable, None)


HANDLERS = [
    *(list_models, model_settings, set_default_model),
    *(save_named_model, delete_named_model, set_key, delete_key),
]
