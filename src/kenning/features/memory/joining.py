"""Joins the knowledge graph to projects and sessions."""

from typing import TYPE_CHECKING

from kenning.app.project import Project
from kenning.features.memory.storage.place import Place, Surroundings
from kenning.features.memory.storage.view import View
from kenning.features.memory.words import short_hash

if TYPE_CHECKING:
    from kenning.app.session import Session
    from kenning.features.memory.service import Knowledge


def knowledge_of(project: Project) -> "Knowledge":
    return project.shared(_open)


def place_of(project: Project) -> Place:
    """All that recall and guards need, without importing what changes the graph."""
    return project.shared(_locate)


def view_of(session: "Session") -> View:
    """A delegated task also sees what belongs to the sessions above it."""
    above = view_of(session.parent).sessions if session.parent else None
    place = place_of(session.project)
    return View(place, session.agent.name, (session.id, *(above or ())))


def provider_of(session: "Session") -> str:
    """Stands for whoever receives this session's messages. A URL may hold a key, so it is hashed."""
    endpoint = session.model.endpoint
    return short_hash(f"{endpoint.provider.name} {endpoint.base_url}")


def _open(project: Project) -> "Knowledge":
    from kenning.features.memory.service import Knowledge

    return Knowledge(place_of(project))


def _locate(project: Project) -> Place:
    def surroundings() -> Surroundings:
        return Surroundings(project.settings, project.agents, project.trusted)

    return Place(project.db, project.root, surroundings)
