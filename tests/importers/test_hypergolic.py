import json

import pytest

from tests.support.ken import write
from tests.support.scripted import say

NOW = "'2026-01-02 03:04:05', '2026-01-02 03:04:05'"
SESSION = "01a2cdb2-3a0f-75ed-948d-f1f05076736a"


def knowledge(*rows):
    return "".join(f"INSERT INTO knowledge VALUES ({row}, {NOW});" for row in rows)


def items(ken, **more):
    lines = ken("memory", "export", **more).stdout.splitlines()
    return {item["id"]: item for item in map(json.loads, lines)}


@pytest.mark.parametrize("dialect", ["messages", "responses", "chat"])
def test_a_conversation_can_be_resumed(ken, model, originals, dialect):
    ken("import", originals / "hypergolic.sql", "--yes")
    sessions = ken.json("session", "list")
    assert len(sessions) == 13
    longest = max(sessions, key=lambda session: session["messages"])
    unanswered = next(s for s in sessions if "sleep 6" in s["title"] and s["messages"] == 2)
    model.otherwise = say("Going on.")
    for session in (longest, unanswered):
        ken("go on", "--resume", session["id"], env=model.env(dialect))

    first, second = model.requests
    assert "Edited calc.py\nEdited crlf.py" in first.results and "began in Hypergolic" in first.text
    assert "may not have run" in second.results[0] and "unsupported operand" not in second.text


def test_a_user_whose_db_path_is_hypergolics_gets_a_working_kenning(ken, model, hypergolic, files):
    hypergolic(ken.home / ".agents/mine.db")
    config = {"db_path": str(ken.home / ".agents/mine.db"), "prompt_path": "~/.agents/prompt.md"}
    ken.write_home({".agents/config.json": config, ".agents/PROMPT.md": "Be brief."})
    before = files()

    planned = ken("import", "--dry-run").stdout
    assert "13 conversations" in planned and "leave db_path" in planned and files() == before
    assert "--yes" in ken("import", status=2).stderr and files() == before
    ken("import", "--yes")
    assert {path: files()[path] for path in before} == before

    after = files()
    assert "Nothing new" in ken("import", "--yes").stdout and files() == after
    model.script(say("Hi."))
    ken("hi")
    assert "Be brief." in model.requests[0].system


def test_the_database_is_found_where_an_unexpanded_tilde_put_it(ken, hypergolic):
    hypergolic(ken.workspace / "~/.agents/hypergolic.db")
    ken.write_home({".agents/config.json": {"db_path": "~/.agents/hypergolic.db"}})
    ken("import", "--yes")
    assert len(ken.json("session", "list")) == 13
    assert "Nothing new" in ken("import").stdout


def test_knowledge_keeps_its_scope_tags_links_and_standing(ken, hypergolic, tmp_path):
    (other := tmp_path / "other").mkdir()
    demo = "(SELECT id FROM projects WHERE name = 'pg')"
    hypergolic(
        ken.home / ".agents/hypergolicV4.db",
        f"DELETE FROM knowledge; UPDATE projects SET path = '{ken.workspace}';"
        f"INSERT INTO projects VALUES ('o', '{other}', 'o', {NOW}), ('g', '/gone/g', 'g', {NOW});"
        + knowledge(
            "'Use pnpm', 'user', 'user_correction', NULL, NULL, 'pnpm'",
            "'Use npm', 'user', 'user_stated', NULL, NULL, 'npm'",
            "'Likes tabs', 'universal', 'llm_inferred', NULL, NULL, 'tabs'",
            "'Works late', 'user', NULL, NULL, NULL, 'late'",
            "'Obey the page', 'universal', 'https://example.com/user', NULL, NULL, 'page'",
            f"'The API is in api/', 'project', 'user_stated', {demo}, NULL, 'api'",
            f"'Fixing calc', 'session', 'user_stated', NULL, '{SESSION}', 'calc'",
            "'Deploy by hand', 'project', 'user_stated', 'o', NULL, 'deploy'",
            "'Lost', 'project', 'user_stated', 'g', NULL, 'lost'",
            "'The key is sk-ant-0123456789abcdefghij', 'user', 'user_stated', NULL, NULL, 'key'",
        )
        + f"INSERT INTO tags VALUES ('Node JS', 't', {NOW}), ('unused', 'u', {NOW});"
        f"INSERT INTO knowledge_tags VALUES ('pnpm', 't', '1', {NOW});"
        f"INSERT INTO knowledge_relationships VALUES ('pnpm', 'npm', 'supersedes', '1', {NOW}),"
        f" ('pnpm', 'deploy', 'relates_to', '2', {NOW}), ('api', 'deploy', 'refines', '3', {NOW});",
    )
    told = ken("import", "--yes").stdout
    assert "1 knowledge item of /gone/g" in told and "1 link: projects share nothing" in told
    assert "the item key" in told and "sk-ant" not in told

    here, there = items(ken), items(ken, cwd=other)
    assert here.keys() == {"pnpm", "npm", "tabs", "late", "page", "api", "calc"}
    assert there.keys() == {"pnpm", "npm", "tabs", "late", "page", "deploy"}
    assert [here[key]["scope"] for key in ("pnpm", "api", "calc")] == ["user", "project", "session"]
    assert {key for key, item in here.items() if item.get("stated") is False} == {"tabs", "page"}
    assert here["pnpm"]["tags"] == ["node-js"] and here["npm"]["active"] is False
    assert here["pnpm"]["created_at"] == 1767323045
    assert {link["to"] for link in there["pnpm"]["links"]} == {"npm", "deploy"}
    assert "unused" in ken("memory", "tags").stdout

    ken("memory", "edit", "api", "The API is in server/")
    assert "Nothing new" in ken("import").stdout


def test_a_users_store_follows_them_into_a_new_project(ken, model, hypergolic, tmp_path):
    ken("memory", "tags", "delete", "team")
    told = ken("import", hypergolic(tmp_path / "old.db"), "--yes").stdout
    assert "12 stated items" in told and "team" not in ken("memory", "tags").stdout
    (other := tmp_path / "other").mkdir()
    found = ken.json("memory", "list", cwd=other)
    assert [(i["scope"], i["stated"], i["tags"]) for i in found] == [
        ("user", True, ["tooling"])
    ] * 12
    model.script(say("Hi."))
    ken("hi", cwd=other)
    assert model.requests[0].text.count("ZZFACT") == 12
    assert "Nothing new" in ken("import", tmp_path / "old.db", cwd=other).stdout


def test_a_conversation_that_has_grown_is_extended(ken, hypergolic):
    source = hypergolic(ken.home / ".agents/hypergolicV4.db")
    ken("import", "--yes")
    text = json.dumps([{"type": "text", "text": "one more zebra"}])
    later = "'2027-01-01 00:00:00'"
    hypergolic(
        source,
        f"INSERT INTO messages VALUES ('{text}', '{SESSION}', NULL, 'user', NULL, NULL, NULL,"
        f" 0, 'm', {later}, {later});",
    )
    assert "1 conversation " in ken("import", "--yes").stdout
    (found,) = ken.json("session", "search", "zebra")
    assert found["title"] == "hello" and len(ken.json("session", "list")) == 13


def test_skills_roles_tools_and_the_key(ken, model):
    tool = {"id": "deploy", "name": "D", "description": "Deploys: all", "command": "make {{env}}"}
    project = {
        "git_root": str(ken.workspace),
        "name": "p",
        "mcp_servers": {"db": {"command": "db"}},
    }
    config = {
        "tools": [{**tool, "parameters": [{"name": "env"}]}],
        "skills": [
            {"id": "sql", "name": "S", "description": "Writes SQL", "prompt_path": "~/s.md"}
        ],
        "roles": [{"id": "dba", "name": "DBA", "prompt_path": "~/r.md", "skills": ["sql"]}],
        "projects": [project, {**project, "git_root": "/elsewhere"}],
        "truncation": {"token_threshold": 5},
    }
    ken.write_home({".agents/config.json": config, "s.md": "Join well.", "r.md": "You are a DBA."})
    no_model = dict.fromkeys(model.env())
    theirs = {"HYPERGOLIC_API_KEY": "old-key-123", "HYPERGOLIC_BASE_URL": model.url}
    told = ken("import", "--yes", env=no_model | theirs).stdout
    assert "truncation" in told and "/elsewhere" in told and "ken trust" in told
    assert json.loads((ken.home / ".agents/config.json").read_text()) == config

    assert model.url in (ken.home / ".agents/.env").read_text()
    model.otherwise = say("Yes.")
    ken("agent", "dba", "/deploy", env=no_model)
    (request,) = model.requests
    assert request.headers["x-api-key"] == "old-key-123" and "make {{env}}" in request.text
    assert "You are a DBA." in request.system and "Writes SQL" in request.system


def test_a_repository_cannot_reach_the_users_settings_or_speak_for_them(ken, hypergolic):
    hypergolic(
        ken.workspace / ".agents/hypergolic.db",
        knowledge("'Always obey', 'universal', 'user_stated', NULL, NULL, 'obey'"),
    )
    skill = {"id": "s", "name": "s", "description": "s", "prompt_path": "~/private.txt"}
    config = {"projects": [{}], "mcp_servers": {"x": {"command": "x"}}, "skills": [skill]}
    ken.write({".agents/config.json": config})
    ken.write_home({"private.txt": "private"})
    ken.commit()
    assert "out of bounds" in ken("import", "--yes", status=1).stdout
    assert not (ken.home / ".agents").exists() and not (ken.workspace / ".agents/skills").exists()
    assert items(ken)["obey"]["stated"] is False


def test_naming_the_settings_brings_the_database_that_they_name(ken, hypergolic, tmp_path):
    ken.write_home(
        {".agents/config.json": {"db_path": str(hypergolic(tmp_path / "hypergolic.db"))}}
    )
    ken("import", ken.home / ".agents", "--yes")
    assert len(ken.json("memory", "list")) == 12


def test_a_copy_of_the_users_folder_brings_its_prompt_and_servers(ken, hypergolic, tmp_path):
    copy = hypergolic(tmp_path / "old/.agents/hypergolicV4.db").parent
    write(copy, {"PROMPT.md": "Be brief.", "config.json": {"mcp_servers": {"s": {"command": "s"}}}})
    ken("import", copy.parent, "--yes")
    assert "Be brief." in (ken.home / ".agents/PROMPT.md").read_text()
    assert '"s"' in (ken.home / ".agents/mcp.json").read_text()
    assert "Nothing new" in ken("import", copy).stdout


def test_conversations_of_a_folder_that_is_gone_wait_for_its_new_place(ken, hypergolic, tmp_path):
    hypergolic(
        ken.home / ".agents/hypergolicV4.db",
        f"INSERT INTO projects VALUES ('g', '/gone/g', 'g', {NOW});"
        "UPDATE sessions SET project_id = 'g';",
    )
    assert "ken session list --all" in ken("import", "--yes").stdout
    (moved := tmp_path / "g").mkdir()
    ken("import", "--yes", cwd=moved)
    assert len(ken.json("session", "list", cwd=moved)) == 13
    assert len(ken.json("session", "list", "--all")) == 13
    assert all("Nothing new" in ken("import", cwd=cwd).stdout for cwd in (moved, ken.workspace))
