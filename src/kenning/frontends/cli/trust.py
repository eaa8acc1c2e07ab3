"""`ken trust`."""

import click

from kenning.app.project import Project
from kenning.frontends.cli.common import confirm, with_project, yes_option
from kenning.frontends.common.plain import say


@click.command("trust")
@yes_option
@click.option("--revoke", is_flag=True, help="Stop trusting this workspace.")
@with_project
def command(project: Project, yes: bool, revoke: bool) -> None:
    """Review and accept this workspace's settings.

    Those that run code, widen permissions or redirect requests apply only after that, and changing
    one asks again. Trust also makes the workspace's knowledge files count as your own word.
    """
    project.caller.require_user("change trust")
    if revoke:
        project.revoke_trust()
        say(f"{project.root} is no longer trusted.")
        return
    say("\n".join(map(str, project.claims)) or "No setting here needs trust.")
    for path in project.knowledge_files():
        say(
            f"{path.relative_to(project.root)}: its items will count as stated, and their guards hold"
        )
    confirm(f"Trust {project.root}?", yes=yes)
    project.trust()
    say(f"Trusted {project.root}.")
