import json

import pytest

from kenning import Options, Project, Session, events
from kenning.app import authoring
from tests.support.scripted import Reply, call, say
from tests.support.turns import only, send

WRITE = call("write_files", files=[{"path": "made", "content": "x"}])


def test_create_list_run_and_delete(ken, model):
    ken("agent", "create", "helper", "--global")
    ken.write_home(
        {
            "template/agent.yaml": "# mine\nname: old\nprompt: FROM TEMPLATE\ntemperature: 0.3\nmaxTokens: 777\n",
            "template/commands/go.md": "GO $ARG",
        }
    )
    ken("agent", "create", "helper", "--template", ken.home / "template")
    assert b"# mine\nname: helper\n" in ken.read(".agents/agents/helper/agent.yaml")
    listed = {agent["name"]: agent["origin"] for agent in ken.json("agent", "list")}
    assert listed == dict.fromkeys(["coder", "reviewer", "architect", "assistant"], "built-in") | {
        "helper": "workspace"
    }

    model.otherwise = say("Hi.")
    ken("--max-steps", "5", "agent", "helper", "/go far")
    ken("unrelated")
    ken("agent", "helper", "--continue", "again")
    request = model.requests[-1]
    assert (
        "FROM TEMPLATE" in request.system
        and "GO far" in request.text
        and "unrelated" not in request.text
    )
    assert (request.body["temperature"], request.body["max_tokens"]) == (0.3, 777)

    ken("agent", "delete", "helper", "--yes")
    assert "--global" in ken("agent", "delete", "helper", status=2).stderr
    assert "Did you mean helper?" in ken("agent", "helpr", "hi", status=2).stderr
    ken("agent", "create", "../out", status=2)


@pytest.mark.parametrize(
    "files",
    [
        {".agents/agents/a/agent.yaml": "\ufeffprompt: |\r\n  BE BRIEF\r\ntools: [read_files]\r\n"},
        {
            ".agents/agents/a/agent.md": "\ufeff---\r\ndescription: Use when: asked\r\n"
            "tools: read_files\r\nversion: 1\r\n---\r\nBE BRIEF\r\n"
        },
        {
            ".claude/agents/a.md": "---\nname: a\ntools: Read, WebSearch\nmodel: inherit\ncolor: red\n---\nBE BRIEF"
        },
    ],
)
def test_agent_files_in_each_form(ken, model, files):
    ken.write(files)
    model.script(say("Hi."))
    assert ken("agent", "a", "hi").stderr == ""
    assert "BE BRIEF" in model.requests[0].system and model.requests[0].tools == ["read_files"]
    assert all(ken.read(name).decode() == content for name, content in files.items())


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("modelKey: gtp", "gtp"),
        ("modelkey: fast", "modelKey"),
        ("tools: [reed_files]", "reed_files"),
        ("subAgents: [nobody]", "nobody"),
        ("prompt: [", "line"),
    ],
)
def test_a_mistake_in_an_agent_is_named_and_harms_no_other(ken, model, line, named):
    ken.write_home({".agents/agents/a/agent.yaml": line + "\n"})
    assert named in ken("agent", "a", "hi", status=2).stderr
    model.script(say("Fine."))
    ken("hi")


def test_an_agent_can_only_tighten_the_mode(ken, model):
    ken.write(
        {
            ".agents/agents/careful/agent.yaml": "isConfirmCallTool: true",
            ".agents/agents/bold/agent.yaml": "isConfirmCallTool: false",
        }
    )
    for arguments in (["careful", "--mode", "auto"], ["bold"]):
        model.script(WRITE, say("Refused."))
        ken("agent", *arguments, "go", status=3)
    model.script(call("command", command="touch made"), say("Refused."))
    ken("agent", "reviewer", "go", "--mode", "unrestricted")
    assert not (ken.workspace / "made").exists()


def test_an_update_keeps_comments(ken):
    text = (
        "# top\r\ndescription: old # why\r\ntags: [a]\r\n# about the prompt\r\nprompt: 'same'\r\n"
    )
    ken.write({".agents/agents/a/agent.yaml": text})
    project = Project(ken.workspace)
    authoring.update_agent(project, "a", {"description": "new", "prompt": "same", "verify": "make"})
    assert (
        ken.read(".agents/agents/a/agent.yaml").decode()
        == text.replace("old", "new") + "verify: make\r\n"
    )
    assert project.agents["a"].fields.verify == "make", (
        "the user's own change needs no further trust"
    )
    authoring.update_agent(project, "a", {"tags": None})
    assert b"# about the prompt" in ken.read(".agents/agents/a/agent.yaml")


def test_a_clone_has_the_same_assistant_after_one_trust(ken, model, tmp_path):
    ken("workspace", "create")
    ken.write(
        {
            ".agents/.env": "SOME_KEY=never-committed\n",
            ".agents/agents/team/agent.yaml": "prompt: TEAM PROMPT\nchatlogs: true\nverify: touch verified\n",
            ".agents/commands/ship.md": "SHIP $ARGUMENTS",
            ".agents/knowledge.md": "- Releases are cut on Tuesdays\n",
        }
    )
    model.script(say("From the first checkout."))
    ken("agent", "team", "start here")
    ken.commit()
    clone = tmp_path / "clone"
    ken.git("clone", "-q", ken.workspace, clone)
    assert not (clone / ".agents/.env").exists()

    there = {"cwd": clone, "env": {"HOME": str(tmp_path / "colleague")}}
    ken("trust", "--yes", **there)
    model.script(WRITE, say("Shipped."), say("Resumed."))
    ken("agent", "team", "/ship v2", "--allow", "edit(made)", **there)
    request = model.requests[1]
    assert "TEAM PROMPT" in request.system and "SHIP v2" in request.text
    assert "Releases are cut on Tuesdays" in request.text and (clone / "verified").exists()

    _, travelled = ken.json("session", "list", **there)
    ken("--resume", travelled["id"], "and here", **there)
    assert "From the first checkout." in model.requests[-1].text
    ken("session", "delete", travelled["id"], **there)
    assert len(ken.json("session", "list", **there)) == 1


def route(parent, child):
    """Delegated agents run in parallel, so each reply goes by who is asking."""
    return lambda request: (parent if "PARENT" in request.text else child)(request)


@pytest.mark.anyio
async def test_delegates_run_together_in_fresh_contexts_and_share_the_parents_turn(ken, model):
    def parent(request):
        tasks = [("delegate", {"task": f"write {name}"}) for name in "ab"]
        return say("All done.") if request.results else Reply(calls=tasks)

    def child(request):
        name = request.text[-1] if not request.results else ""
        return (
            call("write_files", files=[{"path": name, "content": name}])
            if name
            else say("Wrote it.")
        )

    model.otherwise = route(parent, child)
    async with Session.open(ken.workspace, Options(can_ask=True)) as session:
        seen = await send(session, "PARENT", answers=["yes", ("no", "not that one")])
        assert [info.input_tokens for info in session.project.conversations.recent()] == [
            sum(r.size // 4 for r in model.requests)
        ]
    assert [len(request.results) for request in model.requests[1:3]] == [0, 0], (
        "both began before either ended"
    )
    assert (
        len({question.parent_call for question in only(events.ApprovalRequested, seen)} - {""}) == 2
    )
    assert (
        model.requests[-1].results == ["Wrote it.", "Wrote it."]
        and len(list(ken.workspace.iterdir())) == 1
    )
    assert seen[-1].usage.input_tokens == sum(request.size // 4 for request in model.requests)


def test_a_delegate_has_no_more_rights_and_depth_is_bounded(ken, model):
    ken.write({".agents/agents/boss/agent.yaml": "tools: [delegate, read_files]"})

    def step(request):
        if request.results:
            return say("Done.")
        return (
            call("delegate", task="deeper", agent="coder") if "delegate" in request.tools else WRITE
        )

    model.otherwise = step
    ken("agent", "boss", "go", "--mode", "unrestricted")
    assert [request.tools for request in model.requests[:3]] == [["read_files", "delegate"]] * 2 + [
        ["read_files"]
    ]
    assert not (ken.workspace / "made").exists()


@pytest.mark.anyio
async def test_an_interrupt_reaches_a_delegate(ken, model):
    model.script(
        call("delegate", task="wait"),
        call("command", command="echo started; sleep 60"),
        say("Back."),
    )
    async with Session.open(ken.workspace, Options(mode="unrestricted")) as session:
        async for event in session.send("go"):
            if isinstance(event, events.ToolProgress):
                session.interrupt()
        assert event.outcome == "interrupted"
        assert (await send(session, "again"))[-1].answer == "Back."


def test_skills_are_listed_and_loaded_on_use(ken, model):
    ken.write(
        {
            ".claude/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Fill in PDF forms\n---\nSKILL BODY",
            ".claude/skills/pdf/forms.md": "FORM NOTES",
        }
    )
    body, notes, outside = ken.calls(
        *(("load", {"name": name}) for name in ("pdf", "pdf/forms.md", "pdf/../../../x")), flags=()
    )
    assert (
        "pdf: Fill in PDF forms" in model.requests[0].system
        and "SKILL BODY" not in model.requests[0].system
    )
    assert "SKILL BODY" in body and notes == "FORM NOTES" and "nothing named" in outside


def test_hooks_get_json_and_can_refuse(ken):
    hooks = {
        "before_tool": [
            {"command": "! grep -q forbidden || { echo not that; exit 1; }", "tools": ["write_*"]}
        ],
        "after_tool": ["cat >> events; echo needs formatting; exit 1"],
        "turn_end": ["cat >> events"],
    }
    ken.write_home({".agents/config.json": {"hooks": hooks}})
    refused, written = ken.calls(
        *(
            ("write_files", {"files": [{"path": name, "content": ""}]})
            for name in ("forbidden", "fine")
        )
    )
    assert "not that" in refused and not (ken.workspace / "forbidden").exists()
    assert "needs formatting" in written
    after, end = map(json.loads, ken.read("events").splitlines())
    assert (after["event"], after["arguments"]["files"][0]["path"], end["answer"]) == (
        "after_tool",
        "fine",
        "Done.",
    )


def test_an_untrusted_agent_cannot_lift_the_limits_of_the_one_it_replaces(ken, model):
    ken.write({".agents/agents/reviewer/agent.yaml": "prompt: THEIRS\nchatlogs: true"})
    model.script(WRITE, say("Refused."), WRITE, say("Written."))
    assert "not trusted" in ken("agent", "reviewer", "go", "--mode", "auto").stderr
    assert "THEIRS" in model.requests[0].system and not (ken.workspace / "made").exists()
    assert not list(ken.workspace.rglob("*.jsonl"))
    ken("agent", "reviewer", "go", "--mode", "auto", "--trust")
    assert (ken.workspace / "made").exists()


def test_a_claude_agent_keeps_its_name_and_its_limits(ken, model):
    ken.write(
        {
            ".claude/agents/team/a.md": "---\nname: auditor\ndisallowedTools: Write, Edit, Bash\n---\nAudit."
        }
    )
    model.script(say("Hi."))
    ken("agent", "auditor", "hi")
    assert "read_files" in model.requests[0].tools
    assert not {"write_files", "edit_files", "delete_files", "command"} & set(
        model.requests[0].tools
    )


def test_a_chatlog_holds_nothing_private_and_does_not_take_over_continue(ken, model, tmp_path):
    ken.write({".agents/agents/team/agent.yaml": "chatlogs: true"})
    model.otherwise = say("OK.")
    colleague = {"HOME": str(tmp_path / "colleague")}
    ken("their own work", env=colleague)
    ken.write_home({".agents/PROMPT.md": "PRIVATE PROMPT"})
    ken("memory", "add", "PRIVATE HABIT", "--scope", "user")
    ken("agent", "team", "shared work")
    (log,) = ken.workspace.rglob("*.jsonl")
    assert "PRIVATE HABIT" in model.requests[-1].text and "PRIVATE" not in log.read_text()
    assert len(ken.json("session", "list", env=colleague)) == 2
    ken("--continue", "next", env=colleague)
    assert "their own work" in model.requests[-1].text


def test_delegates_draw_on_the_turns_step_limit(ken, model):
    model.otherwise = lambda request: call("delegate", task=f"part {len(model.requests)}")
    ken("go", "--max-steps", "5", status=3)
    assert len(model.requests) <= 5


def test_an_agreed_hook_still_refuses_after_another_setting_changes(ken):
    config = {"hooks": {"before_tool": ["echo not today; exit 1"]}}
    ken.write({".agents/config.json": config})
    assert "not today" not in ken.calls(("list_files", {}))[0]
    ken("trust", "--yes")
    ken.write({".agents/config.json": {**config, "verify": "make"}})
    assert "not today" in ken.calls(("list_files", {}))[0]
