"""`ken check`."""

import sys

import click

from kenning.app.project import Knowledge
from kenning.frontends.cli.common import json_option, print_json, with_knowledge
from kenning.frontends.common.plain import one_line, say, warn
from kenning.protocol.errors import UsageError


@click.command("check")
@click.argument("revision", metavar="[REV]", required=False)
@click.option("--staged", is_flag=True, help="Only what is staged, for a pre-commit hook.")
@json_option
@with_knowledge
def command(knowledge: Knowledge, revision: str | None, staged: bool, as_json: bool) -> int:
    """Hold a diff to the rules, with no model. By default, all that is uncommitted."""
    if revision and staged:
        raise UsageError("Give a revision or --staged, not both.")
    breaches = knowledge.check_diff(revision, staged=staged)
    if not knowledge.has_checks():
        warn("There are no checks here. `ken memory share ID` puts one in the repository, for CI.")
    elif breaches is None and not staged:
        warn("Nothing is uncommitted. To check commits, name their base: ken check origin/main")
    elif not breaches and sys.stderr.isatty():
        warn("No rule is broken.")
    if as_json:
        print_json(breaches or [])
    else:
        for breach in breaches or []:
            say(one_line(str(breach)))
    return 1 if breaches else 0
