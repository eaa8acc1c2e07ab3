"""`ken memory`: single items. Review, tags and work in bulk have modules of their own."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from kenning.app.project import Knowledge
from kenning.frontends.cli import memory_bulk, memory_review
from kenning.frontends.cli.common import (
    json_option,
    print_items,
    print_json,
    scope_option,
    with_knowledge,
)
from kenning.frontends.common.plain import say, warn
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import (
    LINK_TYPES,
    MAX_PAGE,
    SMALL_BACKLOG,
    Filter,
    Item,
    LinkType,
    Scope,
)

_tags_option = click.option("--tag", "tags", multiple=True, metavar="TAG", help="Repeatable.")
_about_option = click.option("--about", metavar="PATH", help="Recall it with this file or folder.")
_forbid_option = click.option(
    "--forbid",
    multiple=True,
    metavar="RULE",
    help='Refuse "command(npm *)", "edit(GLOB)", "code(GLOB, REGEX)" or "commit(REGEX)". Repeatable.',
)
_require_option = click.option(
    "--require",
    multiple=True,
    metavar="RULE",
    help='Require "command(pytest *)", "edit(GLOB)" or "commit(REGEX)".',
)
_when_option = click.option(
    "--when", metavar="GLOB", help="Require it only if such a file changed."
)
_agent_option = click.option("--agent", metavar="NAME", help="For the scope agent.")
_session_option = click.option("--session", metavar="ID", help="For the scope session.")
_only_tag_option = click.option("--tag", metavar="TAG", help="Only items with this tag.")


@click.group("memory", commands=[*memory_bulk.COMMANDS, *memory_review.COMMANDS])
def command() -> None:
    """What Kenning knows here: rules, preferences and facts."""


@command.command()
@click.argument("text", nargs=-1, required=True)
@scope_option
@_tags_option
@_about_option
@_forbid_option
@_require_option
@_when_option
@click.option("--replaces", metavar="ID", default="", help="The item that this supersedes.")
@_agent_option
@_session_option
@json_option
@with_knowledge
def add(
    knowledge: Knowledge,
    text: tuple[str, ...],
    tags: tuple[str, ...],
    about: str | None,
    forbid: tuple[str, ...],
    require: tuple[str, ...],
    when: str | None,
    replaces: str,
    as_json: bool,
    **owner: Any,
) -> None:
    """State something. It holds for this project, unless --scope says otherwise."""
    given = {name: value for name, value in knowledge.owner(**owner).items() if value}
    about = _path(knowledge, about) or ""
    item = Item(
        text=" ".join(text),
        tags=_split(tags),
        guards=knowledge.rules([], forbid, require, when),
        about=about,
        **given,
    )
    added = knowledge.add(item, replaces)
    if about and not (knowledge.place.root / added.item.about).exists():
        warn(f"There is no {added.item.about} yet.")
    for glob in knowledge.idle_globs(item) if item.scope != "user" else ():
        warn(f"No file fits {glob} yet, so check its spelling.")
    if as_json:
        print_json(added.item)
        return
    say(added.item.id)
    if added.merged:
        warn("That was already known.")
    elif added.replaced:
        warn(f"It replaces: {added.replaced.text}")
    else:
        if sys.stderr.isatty():
            how = f"enforced: {', '.join(item.guards)}" if item.guards else "recalled"
            warn(
                f"Kept ({added.item.scope}), and {how}. To drop it: ken memory forget {added.item.id}"
            )
        for other in knowledge.lookalikes(added.item):
            warn(
                f'It is like "{other.text}". To replace that: '
                f"ken memory link {added.item.id} {other.id} --type supersedes"
            )


@command.command("list")
@scope_option
@_only_tag_option
@click.option("--all", "superseded", is_flag=True, help="Superseded items too.")
@click.option(
    "--limit", type=click.IntRange(1, MAX_PAGE), metavar="N", help="[default: 200; all with --json]"
)
@json_option
@with_knowledge
def list_items(
    knowledge: Knowledge,
    scope: Scope | None,
    tag: str | None,
    superseded: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """List items, newest first."""
    only = Filter(scope=scope, tag=tag and tag.lower(), superseded=superseded)
    page = knowledge.page(only, limit or (MAX_PAGE if as_json else 200))
    print_items(knowledge, page.items, as_json, "Nothing is known here yet.")
    if page.total > len(page.items):
        warn(f"These are the newest of {page.total:,}. --limit shows more.")


@command.command()
@click.argument("query", nargs=-1, required=True)
@scope_option
@_only_tag_option
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, metavar="N", show_default=True)
@json_option
@with_knowledge
def search(
    knowledge: Knowledge,
    query: tuple[str, ...],
    scope: Scope | None,
    tag: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Search by words, meaning and links, best first. With -, each line of stdin is a query."""
    only, said = Filter(scope=scope, tag=tag and tag.lower()), False
    memory_bulk.catch_up(knowledge, SMALL_BACKLOG)
    for line in _lines() if query == ("-",) else [" ".join(query)]:
        found = knowledge.search(line, only, limit, patience=0, emit=memory_bulk.show_progress)
        if found.notice and not said:
            said = True
            warn(found.notice)
        print_items(knowledge, [hit.item for hit in found.hits], as_json, "Nothing found.")
        sys.stdout.flush()


@command.command()
@click.argument("item_id", metavar="ID")
@json_option
@with_knowledge
def show(knowledge: Knowledge, item_id: str, as_json: bool) -> None:
    """Show an item with its origin, links and history."""
    if as_json:
        print_json(knowledge.detail(item_id))
    else:
        say(knowledge.describe(item_id))


@command.command()
@click.argument("item_id", metavar="ID")
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--text", help="The same as TEXT.")
@scope_option
@_tags_option
@click.option("--untag", multiple=True, metavar="TAG", help="Take a tag off.")
@_about_option
@_forbid_option
@_require_option
@_when_option
@click.option("--lift", is_flag=True, help="Drop the guards that it has.")
@_agent_option
@_session_option
@json_option
@with_knowledge
def edit(
    knowledge: Knowledge,
    item_id: str,
    words: tuple[str, ...],
    text: str | None,
    tags: tuple[str, ...],
    untag: tuple[str, ...],
    about: str | None,
    forbid: tuple[str, ...],
    require: tuple[str, ...],
    when: str | None,
    lift: bool,
    as_json: bool,
    **owner: Any,
) -> None:
    """Change an item. Its earlier text stays in its history."""
    old = knowledge.get(item_id)
    kept = [tag for tag in old.tags if tag not in _split(untag)]
    rules = knowledge.rules([] if lift else old.guards, forbid, require, when)
    given = {
        "text": " ".join(words) if words else text,
        "tags": [*kept, *_split(tags)] if tags or untag else None,
        "guards": rules if forbid or require or lift or when is not None else None,
        "about": _path(knowledge, about),
        **knowledge.owner(**owner),
    }
    if all(value is None for value in given.values()):
        raise UsageError("Give the new text, or an option. `ken memory edit --help` lists them.")
    item = knowledge.edit(old.id, **given)
    if as_json:
        print_json(item)
    else:
        print_items(knowledge, [item], False, "")


@command.command()
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@with_knowledge
def forget(knowledge: Knowledge, item_ids: tuple[str, ...]) -> None:
    """Erase items and their history. Open conversations are told."""
    items = [knowledge.get(item_id) for item_id in dict.fromkeys(item_ids)]
    for item in sorted(items, key=lambda item: item.active):
        warn(f"Forgot: {knowledge.forget(item.id).text}")


@command.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.argument("named", metavar="[TYPE]", type=click.Choice(LINK_TYPES), required=False)
@click.option("--type", "kind", type=click.Choice(LINK_TYPES), help="[default: relates_to]")
@click.option("--remove", is_flag=True, help="Take the link away.")
@with_knowledge
def link(
    knowledge: Knowledge,
    source: str,
    target: str,
    named: LinkType | None,
    kind: LinkType | None,
    remove: bool,
) -> None:
    """Link two items, so that each helps to recall the other. `supersedes` retires TO."""
    if remove:
        knowledge.unlink(source, target, kind or named)
    else:
        knowledge.link(source, target, kind or named or "relates_to")


@command.command()
@click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
@with_knowledge
def share(knowledge: Knowledge, item_ids: tuple[str, ...]) -> None:
    """Move items into .agents/knowledge.md, or their agent's memory.md, for git to carry."""
    for item in [knowledge.get(item_id) for item_id in item_ids]:
        warn(
            f"{item.id} is now in {knowledge.share(item.id).file}. Commit that, for others to have it."
        )


def _path(knowledge: Knowledge, written: str | None) -> str | None:
    """From the current folder if it is there, else from the workspace."""
    here = written and os.path.abspath(written)
    inside = here and os.path.realpath(here).startswith(f"{knowledge.place.root}/")
    return here if here and inside and os.path.exists(here) else written


def _split(tags: tuple[str, ...]) -> list[str]:
    return [tag.strip().lower() for given in tags for tag in given.split(",")]


def _lines() -> Iterator[str]:
    return (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer)
