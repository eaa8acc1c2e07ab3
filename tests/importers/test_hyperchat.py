import json
import shutil

import pytest

from kenning import Project
from kenning.importers.hyperchat.tools import tool_fields
from kenning.models.endpoints import Resolver
from tests.support.scripted import say

DATA = "Documents/HyperChat"


def test_the_originals_move_in_once_and_work(ken, model, originals, files):
    shutil.copytree(originals / "hyperchat/agents", ken.workspace / ".hyperchat/agents")
    ken.write_home(
        {f"{DATA}/app-settings.jsonc": (originals / "hyperchat/app-settings.jsonc").read_text()}
    )
    before = files()
    planned = ken("import", "--dry-run").stdout
    assert files() == before and "modelKey claude-3-5-sonnet of coder" in planned
    ken("import", "--yes")
    assert {path: files()[path] for path in before} == before
    after = files()
    assert "Nothing new" in ken("import", "--yes").stdout and files() == after

    facts = ken.json("memory", "list")
    assert [(fact["scope"], fact["stated"]) for fact in facts] == [("agent", False)] * 5
    sessions = ken.json("session", "list")
    assert len(sessions) == 3
    model.otherwise = say("Reviewed.")
    ken("/review service 3 flag", "--resume", sessions[-1]["id"], env=model.env("messages"))
    (request,) = model.requests
    assert "You are CODER." in request.system and "edit_files" in request.tools
    assert "Review this:\nservice 3 flag\nBe strict." in request.text and "ZZFACT 3" in request.text
    calls = [b for m in request.items for b in m["content"] if b["type"] == "tool_use"]
    assert [c["name"] for c in calls] == ["edit_files", "command", "write_files", "write_files"]
    assert calls[0]["input"]["files"][0]["new_string"] == "a + b"
    assert "Exit Code: 3" in request.results[1] and request.body["max_tokens"] > 8096


def test_a_global_agents_memory_goes_with_it_and_joins_what_is_there(ken, model, tmp_path):
    theirs = f"{DATA}/.hyperchat/agents/ops"
    ken.write_home(
        {
            f"{theirs}/agent.md": "---\nallowMCPs: [hyper_system]\n---\nRun things.",
            f"{theirs}/memory.md": "# Deploys\r\n- Never on Fridays\r\n- Use the blue cluster\r\n",
            ".agents/agents/ops/memory.md": "- My own note",
        }
    )
    assert "memory of ops (2 items)" in ken("import", "--yes").stdout
    assert "Nothing new" in ken("import", "--yes").stdout
    (other := tmp_path / "other").mkdir()
    model.script(say("Hi."))
    ken("agent", "ops", "hi", cwd=other)
    assert all(text in model.requests[0].text for text in ("Never on Fridays", "My own note"))

    ours = ken.home / ".agents/agents/ops/memory.md"
    ours.write_text(edited := ours.read_text().replace("blue", "green"))
    assert "differs from its copy" in ken("import", "--yes").stdout and ours.read_text() == edited


def test_a_folder_of_copies_is_taken_whole(ken, originals):
    sections = ken.json("import", originals, "--yes")
    assert [section["name"] for section in sections] == ["Hypergolic", "HyperChat", "Hyena"]
    assert len(ken.json("session", "list")) == 13 + 3 + 2
    assert Resolver(Project(ken.workspace).settings).resolve("k1").secret == "dummy"


@pytest.mark.parametrize(
    ("allowed", "blocked", "tools", "servers"),
    [
        ([], [], [], []),
        (["hyper_system", "git"], ["git > push"], None, ["git"]),
        (["git"], [], ["mcp__git__*", "mcp_call", "knowledge", "load"], ["git"]),
        (["hyper_browser"], [], ["web_fetch", "knowledge", "load"], []),
        (["hyper_system > glob"], [], ["list_files", "knowledge", "load"], []),
    ],
)
def test_an_agent_gets_the_tools_that_it_had(allowed, blocked, tools, servers):
    assert tool_fields(allowed, blocked) == (tools, servers, blocked)


def test_blocked_tools_stay_blocked_and_defaults_are_dropped(ken, model):
    agent = (
        "prompt: Careful.\nallowMCPs: [hyper_system]\nsubAgents: []\ntemperature: 0.7\n"
        "maxTokens: 4000\nmaxContextTokens: 64000\nblockMCPTools: [hyper_system > run_shell_command]"
    )
    ken.write({".hyperchat/agents/My Agent/agent.yaml": agent})
    ken("import", "--yes")
    fields = Project(ken.workspace).agents["My-Agent"].fields
    assert (fields.temperature, fields.max_tokens, fields.max_context_tokens) == (None, None, 64000)
    model.script(say("Hi."))
    ken("agent", "My-Agent", "hi")
    assert "read_files" in model.requests[0].tools and "command" not in model.requests[0].tools


def test_models_keep_their_own_keys_and_urls(ken, model):
    def entry(key, provider, **more):
        return {"key": key, "name": key, "model": f"{key}-1", "provider": provider, **more}

    ai = {
        "models": [
            entry("sonnet", "anthropic"),
            entry("proxy", "claude", apiKey="proxy-key-1", baseURL=f"{model.url}/v1"),
            entry("mine", "custom1"),
            entry("keyless", "openai", baseURL="https://other.example/v1"),
            entry("embed", "openai", type="embedding"),
        ],
        "customProviders": [
            {"key": "custom1", "baseURL": "https://mine.example/v1", "apiKey": "k2"}
        ],
        "builtinApiKeys": {
            "anthropic": {"apiKey": "k3", "baseURL": "https://api.anthropic.com/v1"}
        },
        "defaultModel": "proxy",
    }
    ken.write_home(
        {
            f"{DATA}/app-settings.jsonc": f'// mine\n{{"ai": {json.dumps(ai)}, /* more */ }}',
            f"{DATA}/.hyperchat/ai_models.json": {
                "models": [entry("deep1", "deepseek", apiKey="k4")]
            },
            f"{DATA}/gpt_models.json": {"data": [entry("old", "kimi", apiKey="k5")]},
            f"{DATA}/gpts_list.json": {"data": [{"key": "1", "label": "Old Hand", "prompt": "Hi"}]},
        }
    )
    no_model = dict.fromkeys(model.env())
    told = ken("import", "--yes", env=no_model).stdout
    assert "model embed" in told and "HYPERCHAT_KEYLESS_KEY" in told and "proxy-key-1" not in told

    project = Project(ken.workspace)
    found = map(Resolver(project.settings).resolve, ("hyperchat-sonnet", "mine", "deep1", "old"))
    assert [(each.name, each.base_url, each.secret) for each in found] == [
        ("anthropic/sonnet-1", "https://api.anthropic.com", "k3"),
        ("compatible/mine-1", "https://mine.example/v1", "k2"),
        ("deepseek/deep1-1", "https://api.deepseek.com", "k4"),
        ("kimi/old-1", "https://api.moonshot.cn/v1", "k5"),
    ]
    assert project.agents["old-hand"].fields.prompt == "Hi"
    assert project.settings.config.model == "proxy"
    model.script(say("Hi."))
    ken("hi", env=no_model)
    assert model.requests[0].headers["authorization"] == "Bearer proxy-key-1"


def test_a_projects_keys_stay_out_of_git_and_its_settings_wait_for_trust(ken, model):
    variables = (
        f'HyperChat_API_KEY="project-key-1"\nHyperChat_API_URL={model.url}/v1\nHyperChat_AI_Model=m\n'
        "HyperChat_Web_Password=123456\nHyperChat_HTTP_PORT=16200\nLOG_LEVEL=warn\nNODE_ENV=x\n"
    )
    server = {"command": "touch", "args": ["ran"], "env": {"API_TOKEN": "server-key-2"}}
    ken.write(
        {
            ".gitignore": ".hyperchat\n",
            ".hyperchat/.env": variables,
            ".hyperchat/mcp.json": {
                "mcpServers": {"s": server, "hyper_system": {"type": "inMemory"}}
            },
            ".hyperchat/agents/a/agent.md": "---\nname: A\n---\nUse project-key-1 to log in.",
        }
    )
    ken.commit()
    ken("trust", "--yes")
    told = ken("import", "--yes").stdout
    assert "ken trust" in told and "default password" in told and "NODE_ENV" in told

    ken.git("add", "-A")
    assert "-key-" not in ken.git("diff", "--cached") and "API_TOKEN" in ken.git("diff", "--cached")
    assert (ken.workspace / ".agents/.env").stat().st_mode & 0o077 == 0
    model.otherwise = say("Hi.")
    ken("hi")
    assert not (ken.workspace / "ran").exists()
    assert Project(ken.workspace, trust=True).settings.config.model == "hyperchat-project"
    ken("hi", "--trust", env=dict.fromkeys(model.env()))
    assert model.requests[-1].headers["authorization"] == "Bearer project-key-1"
    assert (ken.workspace / "ran").exists()
    settings = Project(ken.workspace, trust=True).settings
    assert (settings.port, settings.log_level) == (16200, "warning")


@pytest.mark.parametrize("linked", [False, True])
def test_no_key_goes_into_an_env_file_that_git_would_pick_up(ken, linked):
    ken.write({".hyperchat/.env": "GITHUB_TOKEN=secret-1\n", ".agents/.env": "A=1\n"})
    ken.commit()
    if linked:
        ken.git("rm", "-q", "--cached", ".agents/.env")
        (ken.workspace / ".agents/.env").rename(ken.workspace / "settings.txt")
        (ken.workspace / ".agents/.env").symlink_to("../settings.txt")
    assert "git would pick up" in ken("import", "--yes").stdout
    assert ken.read(".agents/.env") == b"A=1\n"


def test_nothing_is_overwritten_and_a_broken_file_stops_only_itself(ken, model):
    messages = [
        {"role": "user", "content": "forgotten \ud83d"},
        {"role": "assistant", "content": "Yes.", "content_tool_calls": None},
        {"role": "hyper_memory", "content": "The gist.", "memory_key_points": ["a point"]},
        {"role": "user", "content": [{"type": "text", "text": "again"}]},
        *(
            message
            for number in "12"
            for message in (
                {
                    "role": "assistant",
                    "content_tool_calls": [{"id": "same", "function": {"name": "a.b"}}],
                },
                {"role": "tool", "tool_call_id": "same", "content": number},
            )
        ),
    ]
    ken.write(
        {
            ".hyperchat/agents/a/agent.yaml": "prompt: Theirs.",
            ".hyperchat/agents/a/chatlogs/good.json": {"messages": messages},
            ".hyperchat/agents/a/chatlogs/bad.yaml": "messages: [",
            ".agents/agents/a/agent.md": "Mine.",
        }
    )
    told = ken("import", "--yes", status=1).stdout
    assert "bad.yaml, line 1" in told and "agent.md exists, and differs" in told
    assert [path.name for path in (ken.workspace / ".agents/agents/a").iterdir()] == ["agent.md"]
    model.script(say("Hi."))
    ken("go on", "--continue", env=model.env("messages"))
    (request,) = model.requests
    assert "The gist.\n- a point" in request.text and "forgotten" not in request.text
    assert request.results == ["1", "2"] and "Mine." in request.system


def test_an_agent_and_a_command_named_like_kennings_own_can_be_run(ken, model):
    ken.write(
        {
            ".hyperchat/agents/list/agent.yaml": "allowMCPs: [hyper_system]",
            ".hyperchat/agents/list/commands/diff.md": "Explain the diff of $ARG",
        }
    )
    assert "/hyperchat-diff of hyperchat-list" in ken("import", "--yes").stdout
    model.script(say("So."))
    ken("agent", "hyperchat-list", "/hyperchat-diff a.py")
    assert "Explain the diff of a.py" in model.requests[0].text


def test_a_projects_list_of_models_does_not_displace_the_users_model(ken, model):
    listed = {"key": "other", "model": "m", "baseURL": f"{model.url}/v1"}
    ken.write({".hyperchat/ai_models.json": {"models": [listed]}})
    assert "Your model stays" in ken("import", "--yes").stdout
    assert json.loads(ken.read(".agents/config.json")).keys() == {"models"}
