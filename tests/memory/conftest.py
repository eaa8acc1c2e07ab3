import pytest

from kenning.app.project import Project
from kenning.features.memory.joining import knowledge_of


@pytest.fixture
def knowledge(ken):
    project = Project(ken.workspace)
    yield knowledge_of(project)
    project.db.close()
