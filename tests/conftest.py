import os
from unittest import mock

import pytest

from tests.support.ken import Ken
from tests.support.scripted import ScriptedModel


@pytest.fixture
def model():
    scripted = ScriptedModel()
    yield scripted
    scripted.close()
    assert not scripted.rejections


@pytest.fixture
def ken(tmp_path, model):
    """Also gives this process the scratch home and environment, for tests of the Python API."""
    home, workspace = tmp_path.resolve() / "home", tmp_path.resolve() / "project"
    home.mkdir()
    workspace.mkdir()
    runner = Ken(home, workspace, model)
    with mock.patch.dict(os.environ, runner.env, clear=True):
        yield runner


@pytest.fixture
def engines(ken):
    """For a test that may start an engine."""
    yield
    ken("model", "stop")


@pytest.fixture
def chatgpt(ken, model):
    """OpenAI's side of a ChatGPT plan, a browser that agrees, and no model set."""
    from tests.support.chatgpt import ChatGpt

    stand_in = ChatGpt(ken, model)
    yield stand_in
    stand_in.close()
    assert not stand_in.rejections


@pytest.fixture
def anyio_backend():
    return "asyncio"
