"""Joins the knowledge graph to projects and sessions."""

from kenning.agent.project import Project
from kenning.memory.knowledge import Knowledge
from kenning.memory.place import Place, Surroundings


def knowledge_of(project: Project) -> Knowledge:
    return project.shared(_open)


def _open(project: Project) -> Knowledge:
    def surroundings() -> Surroundings:
        return Surroundings(project.settings, project.agents, project.trusted)

    return Knowledge(Place(project.db, project.root, surroundings))
