import pytest

from kenning.agent.knowledge import knowledge_of
from kenning.agent.project import Project


@pytest.fixture
def knowledge(ken):
    project = Project(ken.workspace)
    yield knowledge_of(project)
    project.db.close()
