"""`ken memory review` and `ken memory tags`."""

import sys

import click

from kenning.features.memory import showing
from kenning.features.memory.service import Knowledge
from kenning.features.memory.storage.view import MAX_PAGE
from kenning.frontends.cli.common import json_option, print_json, print_table, say, warn
from kenning.frontends.cli.memory_common import only_the_user, print_items, with_knowledge
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Item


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
        only_the_user()
        settled = [_settle(knowledge, item, agrees=confirm) for item in items]
        print_items(knowledge, [item for item in settled if item], as_json, "Forgotten.")
    elif as_json or not items or not (sys.stdin.isatty() and sys.stdout.isatty()):
        print_items(knowledge, items, as_json, "Nothing waits for review.")
        if items and not as_json:
            warn("Settle one with: ken memory review ID --confirm (or --decline)")
    else:
        only_the_user()
        _ask_about_each(knowledge, items)


def _ask_about_each(knowledge: Knowledge, items: list[Item]) -> None:
    for item in items:
        if knowledge.view.find(item.id) is None:
            continue
        say(f"\n{showing.described(knowledge, knowledge.detail(item.id))}")
        no = "keep it without the proposal" if item.stated else "forget"
        print(f"[y] confirm  [n] {no}  [s] skip  [q] quit ", end="", flush=True)
        while (key := click.getchar().lower()) not in ("y", "n", "s", "q", ""):
            pass
        print(key)
        if key in ("q", ""):
            return
        if key != "s":
            _settle(knowledge, item, agrees=key == "y")


def _settle(knowledge: Knowledge, item: Item, *, agrees: bool) -> Item | None:
    if agrees or item.stated:
        return (knowledge.confirm if agrees else knowledge.decline)(item.id)
    knowledge.forget(item.id)
    return None


@click.command()
@click.argument("action", type=click.Choice(["list", "add", "delete"]), default="list")
@click.argument("names", metavar="[TAG]...", nargs=-1)
@json_option
@with_knowledge
def tags(knowledge: Knowledge, action: str, names: tuple[str, ...], as_json: bool) -> None:
    """List, add or delete tags. A deleted tag leaves its items, and stays deleted."""
    if action != "list":
        only_the_user()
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
