import os

import pytest

from kenning.app.project import Project
from tests.memory.helpers import judges_of
from tests.support.ken import wait_for


@pytest.fixture
def knowledge(ken):
    project = Project(ken.workspace)
    yield project.knowledge
    project.db.close()


@pytest.fixture
def learning(ken):
    del ken.env["KEN_LEARNING"], os.environ["KEN_LEARNING"]
    yield
    ken.model.resume.set()
    wait_for(lambda: not judges_of(ken))
