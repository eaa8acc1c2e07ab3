"""`ken model`."""

import asyncio

import click

from kenning.app.models import ModelOption
from kenning.app.project import Project
from kenning.frontends.cli.common import json_option, print_json, print_table, with_project
from kenning.frontends.common.plain import say, warn
from kenning.frontends.common.printer import Printer
from kenning.protocol.errors import UsageError
from kenning.protocol.words import counted, format_size


@click.group("model")
def command() -> None:
    """List, download and choose models."""


@command.command("list")
@json_option
@with_project
def list_models(project: Project, as_json: bool) -> None:
    """Show the models at hand."""
    options = asyncio.run(project.models.at_hand())
    if as_json:
        print_json(options)
        return
    try:
        in_use = project.models.in_use()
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
    say(asyncio.run(project.models.pull(name, Printer(streams_answer=False).show)))


@command.command()
@with_project
def tune(project: Project) -> None:
    """Get the fastest engine for this machine.

    Compiles it for the processor, which takes about ten minutes on two cores, or downloads a
    build for the GPU. It is kept only if it measures faster.
    """
    say(asyncio.run(project.models.tune(Printer(streams_answer=False).show)))


@command.command()
@click.argument("name")
@click.option("--project", "in_workspace", is_flag=True, help="For this workspace alone.")
@with_project
def use(project: Project, name: str, in_workspace: bool) -> None:
    """Make a model the default."""
    say(project.models.use(name, in_workspace=in_workspace))


@command.command()
@click.argument("name")
@with_project
def remove(project: Project, name: str) -> None:
    """Delete a downloaded model."""
    say(asyncio.run(project.models.remove(name)))


@command.command()
@click.argument("name", required=False)
@with_project
def stop(project: Project, name: str | None) -> None:
    """Stop the engine of one embedded model, or of all."""
    stopped = asyncio.run(project.models.stop(name))
    say(f"Stopped {counted(stopped, 'engine')}." if stopped else "No engine is running.")
