"""`ken memory review` and `ken memory tags`."""

import sys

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
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import MAX_PAGE, Item


@click.command()
@click.argument("item_ids", metavar="[ID]...", nargs=-1)
@click.option("--confirm", "--yes", "-y", is_flag=True, help="Confirm these items, without asking.")
@click.option("--decline", is_flag=True, help="Forget these observations, or drop these proposals.")
@json_option
@with_knowledge
def review(
    knowledge: Knowledge, item_ids: tuple[str, ...], confirm: bool, decline: bool, as_json: bool
) -> None:
    """Go through observations and proposed guards, with one key each."""
    items = [knowledge.get(id_) for id_ in item_ids] or knowledge.review_queue(MAX_PAGE).items
    if confirm or decline:
        if not item_ids or (confirm and decline):
            raise UsageError("Give the ids of the items, and one of --confirm and --decline.")
        settled = [knowledge.review(item.id, agrees=confirm) for item in items]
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
        print(f"[y] confirm  [n] {no}  [s] skip  [q] quit ", end="", flush=True)
        while (key := click.getchar().lower()) not in ("y", "n", "s", "q", ""):
            pass
        print(key)
        if key in ("q", ""):
            return
        if key != "s":
            knowledge.review(item.id, agrees=key == "y")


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


COMMANDS = [review, tags]
