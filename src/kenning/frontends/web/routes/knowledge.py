"""The knowledge graph. An id may be any string, so ids travel in the query."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from litestar import delete, get, patch, post
from litestar.params import FromQuery, JSONBody, QueryParameter
from msgspec import Struct
from msgspec.structs import asdict, replace

from kenning.app.host.workbench import Workspace
from kenning.app.project import Knowledge
from kenning.frontends.web.routes.dependencies import TheWorkspace
from kenning.protocol.knowledge import Detail, Edge, Filter, Item, Neighbourhood, Scope, TagCount

T = TypeVar("T")

PAGE = 100
GRAPH_ITEMS = 150


class ItemPage(Struct):
    items: list[Item]
    total: int
    notices: list[str]


class NewItem(Struct):
    text: str
    scope: Scope = "project"
    tags: list[str] = []
    guards: list[str] = []
    about: str = ""
    agent: str = ""
    session: str = ""


class ItemEdit(Struct):
    text: str | None = None
    scope: Scope | None = None
    tags: list[str] | None = None
    guards: list[str] | None = None
    about: str | None = None
    agent: str | None = None
    session: str | None = None


async def _read(workspace: Workspace, read: Callable[[Knowledge], T]) -> T:
    return await asyncio.to_thread(read, workspace.project.knowledge)


async def _change(workspace: Workspace, change: Callable[[Knowledge], T]) -> T:
    result = await _read(workspace, change)
    workspace.feed.changed("knowledge", "files")
    return result


@get("/knowledge")
async def list_items(
    workspace: TheWorkspace,
    search: Annotated[str, QueryParameter(max_length=1000)] = "",
    in_scope: FromQuery[Scope | None] = None,
    tag: FromQuery[str | None] = None,
    kind: FromQuery[Literal["all", "stated", "observed", "guarded", "waiting"]] = "all",
    offset: Annotated[int, QueryParameter(ge=0, le=10**9)] = 0,
) -> ItemPage:
    """A page, newest first. A search gives one page, best first."""
    only = Filter(
        scope=in_scope,
        tag=tag,
        stated={"stated": True, "observed": False}.get(kind),
        guarded=kind == "guarded",
        waiting=kind == "waiting",
    )

    def read(knowledge: Knowledge) -> ItemPage:
        if not search.strip():
            page = knowledge.page(only, PAGE, offset)
            return ItemPage(page.items, page.total, knowledge.file_problems())
        found = knowledge.search(search, only, PAGE)
        notices = [found.notice] if found.notice else []
        ranked = [hit.item for hit in found.hits]
        literal = knowledge.containing(search, only, PAGE)
        order = {item.id: place for place, item in enumerate(ranked)}
        literal.sort(key=lambda item: order.get(item.id, PAGE))
        items = list({item.id: item for item in [*literal, *ranked]}.values())[:PAGE]
        return ItemPage(items, len(items), notices)

    return await _read(workspace, read)


@post("/knowledge")
async def add_item(workspace: TheWorkspace, data: JSONBody[NewItem]) -> Item:
    return await _change(workspace, lambda knowledge: knowledge.add(Item(**asdict(data))).item)


@get("/knowledge/item")
async def read_item(workspace: TheWorkspace, id: FromQuery[str]) -> Detail:
    """The conversation that it came from is named only if this workspace has it."""
    detail = await _read(workspace, lambda knowledge: knowledge.detail(id))
    origin = detail.item.origin
    if origin.session and not workspace.project.conversations.is_here(origin.session):
        return replace(detail, item=replace(detail.item, origin=replace(origin, session="")))
    return detail


@patch("/knowledge/item")
async def edit_item(workspace: TheWorkspace, id: FromQuery[str], data: JSONBody[ItemEdit]) -> Item:
    return await _change(workspace, lambda knowledge: knowledge.edit(id, **asdict(data)))


@delete("/knowledge/item")
async def forget_item(workspace: TheWorkspace, id: FromQuery[str]) -> None:
    await _change(workspace, lambda knowledge: knowledge.forget(id))


@post("/knowledge/item", status_code=200)
async def act_on_item(
    workspace: TheWorkspace,
    id: FromQuery[str],
    action: FromQuery[Literal["confirm", "everywhere", "decline", "share"]],
) -> Item | None:
    """An observation that is declined is erased."""

    def act(knowledge: Knowledge) -> Item | None:
        if action == "share":
            return knowledge.share(id)
        return knowledge.review(id, agrees=action != "decline", everywhere=action == "everywhere")

    return await _change(workspace, act)


@post("/knowledge/link", status_code=204)
async def link(workspace: TheWorkspace, data: JSONBody[Edge]) -> None:
    await _change(workspace, lambda knowledge: knowledge.link(data.source, data.target, data.type))


@post("/knowledge/unlink", status_code=204)
async def unlink(workspace: TheWorkspace, data: JSONBody[Edge]) -> None:
    await _change(workspace, lambda k: k.unlink(data.source, data.target, data.type))


@get("/knowledge/graph")
async def graph(
    workspace: TheWorkspace,
    id: FromQuery[str] = "",
    tag: FromQuery[str] = "",
    depth: Annotated[int, QueryParameter(ge=0, le=5)] = 2,
) -> Neighbourhood:
    around = Knowledge.around_tag if tag else Knowledge.around_item
    return await _read(workspace, lambda k: around(k, tag or id, depth, GRAPH_ITEMS))


@get("/knowledge/tags")
async def list_tags(workspace: TheWorkspace) -> list[TagCount]:
    return await _read(workspace, Knowledge.tags)


HANDLERS = [
    *(list_items, add_item, read_item, edit_item, forget_item, act_on_item),
    *(link, unlink, graph, list_tags),
]
