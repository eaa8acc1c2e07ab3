"""`ken model`."""

import asyncio
from pathlib import Path

import click

from kenning.app.project import Project
from kenning.config.trust import refuse_under_session
from kenning.frontends.cli.common import (
    json_option,
    print_json,
    print_table,
    say,
    warn,
    with_project,
)
from kenning.frontends.common.printer import Printer
from kenning.models.choices import ModelOption, list_choices, save_choice
from kenning.models.endpoints import Resolver, real_name
from kenning.models.local import catalogue, engines
from kenning.models.local.embedded import model_file
from kenning.models.local.machine import format_size
from kenning.protocol.errors import UsageError
from kenning.protocol.words import counted


@click.group("model")
def command() -> None:
    """List, download and choose models."""


@command.command("list")
@json_option
@with_project
def list_models(project: Project, as_json: bool) -> None:
    """Show the models at hand."""
    options = asyncio.run(list_choices(project.settings))
    if as_json:
        print_json(options)
        return
    resolver = Resolver(project.settings)
    try:
        in_use = real_name(resolver.resolve())
    except UsageError as error:
        in_use = ""
        warn(str(error))
    rows = [[o.name, format_size(o.size) if o.size else "", _state(o), o.detail] for o in options]
    print_table(["Model", "Size", "State", "About"], rows, "")
    if in_use:
        say(f"\nIn use: {in_use}. To change it: ken model use NAME")


def _state(option: ModelOption) -> str:
    if option.origin != "embedded":
        return "ready"
    fit = "fits memory" if option.fits else "too large for memory"
    return f"downloaded, {fit}" if option.downloaded else fit


@command.command()
@click.argument("name", default="default")
@with_project
def pull(project: Project, name: str) -> None:
    """Download a model.

    NAME is from `ken model list`, or OWNER/REPOSITORY[:QUANT] on Hugging Face.
    """
    show = Printer(streams_answer=False).show
    path = asyncio.run(model_file(name := _embedded(name), project.settings, show))
    name = catalogue.default_model().name if name == "default" else name
    say(f"local/{name} is at {path} ({format_size(path.stat().st_size)}).")


@command.command()
@with_project
def tune(project: Project) -> None:
    """Get the fastest engine for this machine.

    Compiles it for the processor, which takes about ten minutes on two cores, or downloads a
    build for the GPU. It is kept only if it measures faster.
    """
    from kenning.models.local import tuning

    refuse_under_session("replace the engine")
    if project.settings.offline:
        raise UsageError("Tuning downloads the engine's source, and KEN_OFFLINE is set.")
    show = Printer(streams_answer=False).show
    models = [catalogue.default_model(), *catalogue.CATALOGUE.values()]
    sample = next((model.name for model in models if catalogue.downloaded(model)), "tiny")

    async def run() -> str:
        return await tuning.tune(await model_file(sample, project.settings, show), show)

    say(asyncio.run(run()))


@command.command()
@click.argument("name")
@click.option("--project", "in_workspace", is_flag=True, help="For this workspace alone.")
@with_project
def use(project: Project, name: str, in_workspace: bool) -> None:
    """Make a model the default."""
    with project.editing_settings():
        say(save_choice(project.settings, name, in_workspace=in_workspace))


@command.command()
@click.argument("name")
@with_project
def remove(project: Project, name: str) -> None:
    """Delete a downloaded model."""
    from kenning.models.local import hub

    refuse_under_session("delete a model")
    model = catalogue.find_model(_embedded(name))
    if isinstance(model, Path):
        raise UsageError(f"{model} is your own file, which Kenning does not delete.")
    _stop_engines(catalogue.downloaded(model))
    if not (freed := hub.remove(model)):
        raise UsageError(f"local/{model.name} is not downloaded. See `ken model list`.")
    say(f"Removed local/{model.name}, freeing {format_size(freed)}.")


@command.command()
@click.argument("name", required=False)
@with_project
def stop(project: Project, name: str | None) -> None:
    """Stop the engine of one embedded model, or of all."""
    if name is None:
        files = [Path(engine.launch.path) for engine in engines.all_running()]
    else:
        model = catalogue.find_model(_embedded(name))
        files = [model] if isinstance(model, Path) else catalogue.downloaded(model)
    stopped = _stop_engines(files)
    say(f"Stopped {counted(stopped, 'engine')}." if stopped else "No engine is running.")


def _stop_engines(files: list[Path]) -> int:
    found = [engine for file in files if (engine := engines.running(engines.record_path(file)))]
    for engine in found:
        asyncio.run(engines.stop(engine))
    return len(found)


def _embedded(name: str) -> str:
    if name.startswith("ollama/"):
        raise UsageError(f"Ollama keeps {name}. Use `ollama pull`, `ollama rm` or `ollama stop`.")
    return name.removeprefix("local/")
