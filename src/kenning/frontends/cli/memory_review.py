"""`ken memory review`, `compile` and `tags`."""

import asyncio
import sys
from pathlib import Path

import click

from kenning.app.project import Knowledge
from kenning.frontends.cli.common import (
    json_option,
    print_items,
    print_json,
    print_table,
    with_knowledge,
)
from kenning.frontends.common.plain import say, warn
from kenning.frontends.common.printer import Printer
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import MAX_PAGE, Item


@click.command()
@click.argument("item_ids", metavar="[ID]...", nargs=-1)
@click.option("--confirm", "--yes", "-y", is_flag=True, help="Confirm these items, without asking.")
@click.option("--decline", is_flag=True, help="Forget these observations, or drop these proposals.")
@click.option("--everywhere", is_flag=True, help="With --confirm: for all your projects.")
@json_option
@with_knowledge
def review(
    knowledge: Knowledge,
    item_ids: tuple[str, ...],
    confirm: bool,
    decline: bool,
    everywhere: bool,
    as_json: bool,
) -> None:
    """Go through observations and proposed guards, with one key each."""
    items = [knowledge.get(id_) for id_ in item_ids] or knowledge.review_queue(MAX_PAGE).items
    if confirm or decline:
        if not item_ids or (confirm and decline):
            raise UsageError("Give the ids of the items, and one of --confirm and --decline.")
        settled = [
            knowledge.review(item.id, agrees=confirm, everywhere=everywhere) for item in items
        ]
        print_items(knowledge, [item for item in settled if item], as_json, "Forgotten.")
    elif as_json or not items or not (sys.stdin.isatty() and sys.stdout.isatty()):
        print_items(knowledge, items, as_json, "Nothing waits for review.")
        if items and not as_json:
            warn("Settle one with: ken memory review ID --confirm (or --decline)")
    else:
        _ask_about_each(knowledge, items)


def _ask_about_each(knowledge: Knowledge, items: list[Item]) -> None:
    for item in items:
        if knowledge.view.find(item.id) is None:
            continue
        say(f"\n{knowledge.describe(item.id)}")
        no = "keep it without the proposal" if item.stated else "forget"
        print(
            f"[y] confirm  [a] for all projects  [n] {no}  [s] skip  [q] quit ", end="", flush=True
        )
        while (key := click.getchar().lower()) not in ("y", "a", "n", "s", "q", ""):
            pass
        print(key)
        if key in ("q", ""):
            return
        if key != "s":
            knowledge.review(item.id, agrees=key != "n", everywhere=key == "a")


@click.command()
@click.argument("action", type=click.Choice(["list", "add", "delete"]), default="list")
@click.argument("names", metavar="[TAG]...", nargs=-1)
@json_option
@with_knowledge
def tags(knowledge: Knowledge, action: str, names: tuple[str, ...], as_json: bool) -> None:
    """List, add or delete tags. A deleted tag leaves its items, and stays deleted."""
    if action != "list":
        if not names:
            raise UsageError(f"Name the tags to {action}.")
        for name in names:
            (knowledge.add_tag if action == "add" else knowledge.delete_tag)(name)
    if as_json:
        print_json(knowledge.tags())
    elif action == "list":
        rows = [[tag.name, f"{tag.items:,}"] for tag in knowledge.tags()]
        print_table(["Tag", "Items"], rows, "There are no tags.")


@click.command("compile")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--yes", "-y", is_flag=True, help="Confirm every check that passes its trial.")
@json_option
@with_knowledge
def compile_(knowledge: Knowledge, files: tuple[Path, ...], yes: bool, as_json: bool) -> None:
    """Propose checks for the rules in instruction files, and for stored rules that have none."""

    async def gather() -> list[Item]:
        return [
            item
            async for item in knowledge.propose_checks(files, Printer(streams_answer=False).show)
        ]

    items = asyncio.run(gather())
    if yes:
        items = [knowledge.confirm(item.id) for item in items]
    if as_json:
        print_json(items)
    elif items and not yes and sys.stdin.isatty() and sys.stdout.isatty():
        _ask_about_each(knowledge, items)
    else:
        say(
            "\n\n".join(knowledge.describe(item.id) for item in items)
            or "No new check is proposed."
        )
        if items and not yes:
            warn("They wait in: ken memory review")


COMMANDS = [review, compile_, tags]
