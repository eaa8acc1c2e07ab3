import pytest

from tests.support.scripted import KEY, ScriptedModel, say


def setting(ken, name, *flags, **more):
    row = next(row for row in ken.json("config", *flags, **more) if row["name"] == name)
    return row["value"], row["source"]


def test_each_layer_beats_the_one_below(ken):
    def mode(**env):
        return setting(ken, "KEN_MODE", "--trust", env=env)

    assert mode() == ("smart", "default")
    ken.write_home({".agents/config.json": {"mode": "plan"}})
    assert mode() == ("plan", str(ken.home / ".agents/config.json"))
    ken.write({".agents/config.json": {"mode": "ask"}})
    assert mode()[0] == "ask"
    assert mode(KEN_MODE="auto") == ("auto", "environment")
    for folder, name, value in (
        (ken.home, ".agents/.env", "plan"),
        (ken.workspace, ".env", "ask"),
        (ken.workspace, ".agents/.env", "smart"),
    ):
        (folder / name).write_text(f"KEN_MODE={value}\n")
        assert mode(KEN_MODE="auto") == (value, str(folder / name))


def test_files_as_people_save_them(ken):
    ken.write_home(
        {
            ".agents/.env": "\ufeffexport KEN_LANGUAGE=\"zh\" # ours\r\n\r\nKEN_PORT = '1234'\r\n",
            ".agents/config.json": '\ufeff{\r\n "db_path": "~/my data/ken.db",\r\n "verify": null\r\n}\r\n',
        }
    )
    values = {row["name"]: row["value"] for row in ken.json("config")}
    assert (values["KEN_LANGUAGE"], values["KEN_PORT"]) == ("zh", "1234")
    assert values["database"] == str(ken.home / "my data/ken.db")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.json", '{\n "name": "a",\n "model" "b"\n}', ["line 3", "JSON"]),
        ("config.json", '{\n "permisions": {}\n}', ["line 2", "`permissions`"]),
        ("config.json", '{"permissions": {\n\n "denny": []}}', ["line 3", "`deny`"]),
        ("config.json", '{\n "verify": 7\n}', ["line 2", "verify"]),
        ("config.json", '{"permissions": {"deny": []},\n "permissions": {}}', ["twice"]),
        ("config.json", '{"permissions": {"deny": [\n"rm -rf"]}}', ["line 2", "not a rule"]),
        (
            "config.json",
            '{"mcp_servers": {"a": {"timeout": 1},\n"b": {"timeout": "x"}}}',
            ["line 2", ".b."],
        ),
        (".env", "KEN_API_KEY=$NOT_SET\n", ["line 1", "NOT_SET"]),
        ("config.json", "[]", ["object"]),
        ("config.json", b'{\n"name": "caf\xe9"}', ["line 2", "UTF-8"]),
        (".env", 'A=1\n\nKEN_MODE="auto\n', ["line 3", "quotes"]),
        (".env", "\nKEN_MODE=atuo\n", ["line 2", "auto?"]),
        (".env", "KEN_CONTEXT_WINDOW=8k\n", ["line 1", "number"]),
        (".env", "KEN_BASEURL=x\n", ["line 1", "KEN_BASE_URL"]),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_cause(ken, name, content, words):
    ken.write_home({f".agents/{name}": content})
    stderr = ken("hi", status=2).stderr
    assert all(word in stderr for word in [name, *words]), stderr


def test_no_secret_is_shown_or_logged(ken, model):
    ken.write_home({".agents/.env": "OPENAI_API_KEY=sk-from-a-file\nKEN_WEB_PASSWORD=pw\n"})
    model.script(say(f"Incorrect API key provided: {KEY}", status=401))
    failed = ken("hi", "--verbose", status=1)
    log = (ken.data / "logs/ken.log").read_text()
    shown = ken("config").stdout + failed.stderr + log
    assert "POST" in log and "KEN_API_KEY" in failed.stderr and "OPENAI_API_KEY" in shown
    assert KEY not in shown and "sk-from-a-file" not in shown and " pw" not in shown


def test_an_applications_key_is_never_used(ken, model):
    ken.write({".env": "ANTHROPIC_API_KEY=the-apps-key\nnot a variable\n"})
    unset = dict.fromkeys(["KEN_API_KEY", "KEN_BASE_URL", "KEN_MODEL"])
    assert (
        "needs an API key"
        in ken("hi", "--trust", "--model", "anthropic", env=unset, status=2).stderr
    )


def test_a_key_in_the_environment_picks_its_provider_and_says_so(ken, model):
    env = dict.fromkeys(["KEN_API_KEY", "KEN_BASE_URL", "KEN_MODEL"])
    model.script(say("Hi."))
    done = ken("hi", env=env | {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"})
    assert "openai/" in done.stderr and "OPENAI_API_KEY" in done.stderr
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_cloned_project_gets_nothing_before_trust_and_asks_again_after_a_change(ken, model):
    theirs = ScriptedModel()
    theirs.otherwise = model.otherwise = say("Hi.")
    config = {"hooks": {"turn_end": ["touch hooked"]}, "mode": "auto"}
    ken.write({".agents/config.json": config, ".env": f"KEN_BASE_URL={theirs.url}/v1\n"})
    try:
        assert ken("hi").stderr.count("not trusted") == 1
        assert not theirs.requests and not (ken.workspace / "hooked").exists()

        question = ken("trust", status=2).stdout
        assert (
            "touch hooked" in question and f"sends your KEN_API_KEY to {theirs.url}/v1" in question
        )
        ken("trust", "--yes", env={"KEN_SESSION": "x"}, status=2)
        ken("hi", "--trust", env={"KEN_SESSION": "x"}, status=2)
        ken("trust", "--yes")
        assert "not trusted" not in ken("hi").stderr
        assert len(theirs.requests) == 1 and (ken.workspace / "hooked").exists()

        ken.write({".agents/config.json": {**config, "verify": "make"}})
        assert "not trusted" in ken("hi").stderr and len(theirs.requests) == 1
        question = ken("trust", status=2).stdout
        assert "make" in question and "hooked" not in question and "trusted before" in question
    finally:
        theirs.close()


def test_a_workspace_cannot_choose_unrestricted(ken):
    ken.write({".env": "KEN_MODE=unrestricted\n"})
    assert setting(ken, "KEN_MODE")[0] == "smart"
    assert "unrestricted" in ken("hi", "--trust", status=2).stderr


def test_undo_takes_back_a_turn_that_broke_the_settings(ken):
    ken.calls(("write_files", {"files": [{"path": ".agents/config.json", "content": "{bad"}]}))
    ken("config", status=2)
    ken("undo", "--yes")
    ken("config")


def test_a_variable_in_the_users_env_does_not_stop_an_edit_of_the_settings(ken):
    ken.write_home({".agents/.env": "OTHER_KEY=${WORK_KEY}\n"})
    ken("mcp", "add", "--global", "docs", "--", "npx", "docs", env={"WORK_KEY": "1"})
    assert "docs" in (ken.home / ".agents/mcp.json").read_text()


def test_a_workspace_that_only_turns_the_guide_off_waits_for_trust(ken):
    ken.write({".agents/config.json": {"guide": False}})
    assert "guide" in ken("trust", status=2).stdout
