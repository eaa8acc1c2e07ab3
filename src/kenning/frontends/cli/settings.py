"""`ken config`, `ken trust` and `ken workspace`."""

from pathlib import Path

import click

from kenning.app.authoring import scaffold_workspace
from kenning.app.keeping import describe_unkept
from kenning.app.overview import describe_settings
from kenning.app.project import Project
from kenning.frontends.cli.common import (
    confirm,
    json_option,
    print_json,
    print_table,
    with_project,
    yes_option,
)
from kenning.frontends.common.plain import say, warn
from kenning.protocol.caller import Caller
from kenning.protocol.words import counted


@click.command("config")
@json_option
@with_project
def config(project: Project, as_json: bool) -> None:
    """Show each setting and where it came from. Secrets are masked."""
    for warning in project.problems:
        warn(warning)
    rows = describe_settings(project)
    if as_json:
        print_json(rows)
    else:
        print_table(
            ["Setting", "From", "Value"], [[row.name, row.source, row.value] for row in rows], ""
        )


@click.command("trust")
@yes_option
@click.option("--revoke", is_flag=True, help="Stop trusting this workspace.")
@with_project
def trust(project: Project, yes: bool, revoke: bool) -> None:
    """Review and accept this workspace's settings.

    Those that run code, widen permissions or redirect requests apply only after that, and changing
    one asks again. Trust also makes the workspace's knowledge files count as your own word.
    """
    project.caller.require_user("change trust")
    if revoke:
        project.revoke_trust()
        say(f"{project.root} is no longer trusted.")
        return
    if unkept := list(project.unkept()):
        say(describe_unkept(project.root, unkept))
        confirm("These appeared or changed while a command ran. Keep them and use them?", yes=yes)
        project.keep(unkept)
    listed = project.new_claims or project.claims
    say("\n".join(map(str, listed)) or "No setting here needs trust.")
    if agreed := len(project.claims) - len(listed):
        say(f"Unchanged: {counted(agreed, 'setting')} that you trusted before.")
    for path in project.knowledge_files():
        say(
            f"{path.relative_to(project.root)}: it will count as your own word, and its rules will be enforced"
        )
    confirm(f"Trust {project.root}?", yes=yes)
    project.trust()
    say(f"Trusted {project.root}.")


@click.group("workspace")
def workspace() -> None:
    """Set up a workspace."""


@workspace.command()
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
