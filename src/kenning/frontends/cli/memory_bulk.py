"""`ken memory import`, `export` and `index`."""

import sys
import time
from pathlib import Path
from typing import BinaryIO

import click

from kenning.app.files import save
from kenning.app.project import Knowledge
from kenning.frontends.cli.common import json_option, print_json, with_knowledge
from kenning.frontends.common.plain import warn
from kenning.protocol.errors import KenError
from kenning.protocol.events import Event, Progress
from kenning.protocol.words import counted

MAX_EMBEDDED_ON_IMPORT = 10_000  # at a few milliseconds each
MAX_PROBLEMS_SHOWN = 20


@click.command("import")
@click.argument("file", type=click.File("rb"))
@json_option
@with_knowledge
def import_(knowledge: Knowledge, file: BinaryIO, as_json: bool) -> None:
    """Add items from JSON Lines. Ids are kept when free, and only exact duplicates merge."""
    report = knowledge.import_file(file)
    for problem in report.problems[:MAX_PROBLEMS_SHOWN]:
        warn(problem)
    if len(report.problems) > MAX_PROBLEMS_SHOWN:
        warn(f"… and {len(report.problems) - MAX_PROBLEMS_SHOWN:,} more, which --json lists.")
    renamed = f" {counted(len(report.ids), 'id')} changed." if report.ids else ""
    warn(f"Added {counted(report.added, 'item')}, and {report.merged:,} were known.{renamed}")
    if as_json:
        print_json(report)
    if knowledge.needs_search() and not catch_up(knowledge, MAX_EMBEDDED_ON_IMPORT):
        warn("Search by words works now. `ken memory index` prepares search by meaning.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="The same as FILE."
)
@with_knowledge
def export(knowledge: Knowledge, file: Path | None, output: Path | None) -> None:
    """Write all that this project sees as JSON Lines, history included."""
    target = file or output
    if target and target != Path("-"):
        save(target, b"".join(knowledge.export_lines()))
    else:
        sys.stdout.buffer.writelines(knowledge.export_lines())


@click.command()
@with_knowledge
def index(knowledge: Knowledge) -> None:
    """Embed every item now. Open conversations otherwise do it between turns."""
    _embed_all(knowledge)
    warn("Every item can be found by meaning.")


def catch_up(knowledge: Knowledge, most: int) -> bool:
    """Whether every item is now embedded. A search says so if the model cannot be had."""
    if knowledge.searcher.backlog() > most:
        return False
    try:
        _embed_all(knowledge)
    except KenError:
        return False
    return True


def _embed_all(knowledge: Knowledge) -> None:
    shown = time.monotonic()
    while left := knowledge.embed_backlog(0.5, show_progress):
        if time.monotonic() - shown > (2 if sys.stderr.isatty() else 30):
            shown = time.monotonic()
            warn(f"Embedding: {counted(left, 'item')} to go.")


def show_progress(event: Event) -> None:
    if isinstance(event, Progress) and not event.finished:
        warn(f"{event.label}…")


COMMANDS = [import_, export, index]
