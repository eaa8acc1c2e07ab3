"""Which key goes to which URL. Nothing is sent."""

import pytest

from kenning.app.project import Project
from kenning.models.endpoints import Resolver
from kenning.protocol.errors import UsageError
from tests.models.helpers import set_env

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com/v1"
MINE, OTHER = "http://mine.invalid/v1", "http://other.invalid/v1"
OWN = {"KEN_MODEL": "compatible/a", "KEN_BASE_URL": MINE, "KEN_API_KEY": "own"}


@pytest.fixture
def resolve(ken):
    set_env(dict.fromkeys(OWN))

    def resolved(env, name=None, flag=None, trust=False):
        set_env(env)
        endpoint = Resolver(Project(ken.workspace, trust=trust).settings, flag).resolve(
            name or flag
        )
        return endpoint.name, endpoint.base_url, endpoint.secret

    return resolved


@pytest.mark.parametrize(
    ("env", "name", "expected"),
    [
        ({}, None, ("local/default", "", "")),
        ({"KEN_API_KEY": "own"}, None, ("anthropic/claude-sonnet-5-6", ANTHROPIC, "own")),
        ({"OPENAI_API_KEY": "o"}, "haiku", ("openai/gpt-6-luna", OPENAI, "o")),
        ({"OPENAI_API_KEY": "o", "OPENAI_BASE_URL": MINE}, "openai/x", ("openai/x", MINE, "o")),
        (OWN, "deep", ("compatible/a", MINE, "own")),
        (OWN, "compatible/b", ("compatible/b", MINE, "own")),
        (OWN | {"OPENAI_API_KEY": "o"}, "openai/x", ("openai/x", OPENAI, "o")),
        (OWN | {"KEN_API_KEY": None, "OPENAI_API_KEY": "o"}, None, ("compatible/a", MINE, "")),
        (
            OWN | {"OLLAMA_HOST": "box.invalid"},
            "ollama/x",
            ("ollama/x", "http://box.invalid:11434", ""),
        ),
        ({}, "models/a.gguf", ("local/models/a.gguf", "", "")),
    ],
)
def test_provider_url_and_key_are_one_unit(resolve, env, name, expected):
    assert resolve(env, name) == expected


@pytest.mark.parametrize("env", [OWN, {"KEN_API_KEY": "own"}])
@pytest.mark.parametrize("how", ["name", "flag"])
def test_the_own_key_does_not_follow_to_another_vendor(resolve, env, how):
    with pytest.raises(UsageError, match="Set OPENAI_API_KEY"):
        resolve(env, **{how: "openai/x"})


def test_nor_to_an_entry_with_its_own_url(ken, resolve):
    entry = {"provider": "compatible", "model": "b", "base_url": OTHER}
    ken.write_home({".agents/config.json": {"models": {"box": entry}}})
    assert resolve(OWN, "box") == ("compatible/b", OTHER, "")


def test_nor_to_a_url_that_replaces_its_own(ken, resolve):
    ken.write_home({".agents/.env": f"KEN_MODEL=compatible/b\nKEN_BASE_URL={OTHER}\n"})
    assert resolve(OWN) == ("compatible/b", OTHER, "")


def test_nor_to_the_vendor_that_a_workspace_picks(ken, resolve):
    ken.write({".agents/.env": "KEN_MODEL=openai/x\n"})
    with pytest.raises(UsageError, match="Set OPENAI_API_KEY"):
        resolve({"KEN_API_KEY": "own"}, trust=True)


def test_a_workspaces_url_gets_a_key_only_after_trust_that_names_both(ken, resolve):
    ken.write({".agents/.env": f"OPENAI_BASE_URL={OTHER}\n"})
    assert resolve({"OPENAI_API_KEY": "o"}, "openai/x") == ("openai/x", OPENAI, "o")
    claims = map(str, Project(ken.workspace).claims)
    assert any("OPENAI_API_KEY" in claim and OTHER in claim for claim in claims)
    assert resolve({}, "openai/x", trust=True) == ("openai/x", OTHER, "o")


def test_the_applications_key_is_never_used(ken, resolve):
    ken.write({".env": "ANTHROPIC_API_KEY=theirs\n"})
    assert resolve({}, trust=True)[0] == "local/default"


def test_bedrock_takes_its_region_from_the_aws_profile(ken, resolve):
    config = "[default]\nregion = eu-west-1\n[profile work]\nregion = ap-south-1\n"
    ken.write_home({".aws/config": config})
    settings = [{}, {"AWS_PROFILE": "work"}, {"AWS_REGION": "us-west-2"}]
    regions = [resolve(env, "bedrock")[1].split(".")[1] for env in settings]
    assert regions == ["eu-west-1", "ap-south-1", "us-west-2"]


def test_a_wrong_aws_region_concerns_only_bedrock(resolve):
    assert resolve({"AWS_REGION": "a/b", "OPENAI_API_KEY": "o"})[1] == OPENAI
    with pytest.raises(UsageError, match="not an AWS region"):
        resolve({}, "bedrock")
