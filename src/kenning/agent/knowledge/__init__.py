"""Joins the knowledge graph to projects and sessions."""

from typing import TYPE_CHECKING

from kenning.agent.project import Project
from kenning.memory.knowledge import Knowledge
from kenning.memory.place import Place, Surroundings
from kenning.memory.view import View
from kenning.memory.words import short_hash

if TYPE_CHECKING:
    from kenning.agent.session import Session


def knowledge_of(project: Project) -> Knowledge:
    return project.shared(_open)


def view_of(session: "Session") -> View:
    """A delegated task also sees what belongs to the sessions above it."""
    above = view_of(session.parent).sessions if session.parent else None
    place = knowledge_of(session.project).place
    return View(place, session.agent.name, (session.id, *(above or ())))


def provider_of(session: "Session") -> str:
    """Stands for whoever receives this session's messages. A URL may hold a key, so it is hashed."""
    endpoint = session.model.endpoint
    return short_hash(f"{endpoint.provider.name} {endpoint.base_url}")


def _open(project: Project) -> Knowledge:
    def surroundings() -> Surroundings:
        return Surroundings(project.settings, project.agents, project.trusted)

    return Knowledge(Place(project.db, project.root, surroundings))
