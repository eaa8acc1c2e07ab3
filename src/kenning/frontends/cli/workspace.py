"""`ken workspace`."""

from pathlib import Path

import click

from kenning.app.authoring import scaffold_workspace
from kenning.frontends.common.plain import say
from kenning.protocol.caller import Caller


@click.group("workspace")
def command() -> None:
    """Set up a workspace."""


@command.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--workspace", type=click.Path(file_okay=False, path_type=Path), hidden=True)
def create(folder: Path | None, workspace: Path | None) -> None:
    """Create .agents/ here or in FOLDER, with its secrets git-ignored. No file is overwritten."""
    root = (folder or workspace or Path()).resolve()
    created = scaffold_workspace(root, Caller.of_process())
    say(
        "\n".join(f"Created {path.relative_to(root)}" for path in created)
        or f"{root} has all of .agents/ already."
    )
