import pytest

from kenning.app.project import Project


@pytest.fixture
def knowledge(ken):
    project = Project(ken.workspace)
    yield project.knowledge
    project.db.close()
