"""Nothing that was typed in the page is lost, and a reopened conversation looks as it did."""

import socket

import pytest
from playwright.sync_api import expect

from tests.support.scripted import Reply, call, say
from tests.web.browsing import EDIT, approval, button, log, send, settings


@pytest.fixture
def restart(serve):
    """Starts the server, each time on the same port, after killing the last."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port, last = spare.getsockname()[1], []

    def start():
        for server in last:
            server.process.kill()
            server.process.communicate()
        last[:] = [serve("--port", str(port))]
        return last[0]

    return start


def test_a_message_that_never_arrived_returns_to_the_box(ken, restart, visit):
    ken.model.otherwise = say("Slow and steady.", pause_after=2)
    page = visit((served := restart()).url)
    box = page.locator("#composer")
    send(page, "First")
    expect(log(page)).to_contain_text("Slow")
    send(page, "Second thought")
    page.get_by_title("Waits for the next step").wait_for()
    page.reload()
    button(page, "Stop").click()
    expect(box).to_have_value("Second thought")

    box.press("Enter")
    expect(log(page)).to_contain_text("Slow")
    send(page, "Third thought")
    page.get_by_title("Waits for the next step").wait_for()
    (ken.home / "a/project").mkdir(parents=True)
    served("POST", "/api/workspaces", {"path": "~/a/project"})
    page.goto(restart().url)
    expect(box).to_have_value("Third thought")
    expect(log(page)).to_contain_text("Stopped")
    expect(page.locator(".tab")).to_have_count(2)
    expect(page.locator(".tab").last).to_have_text("project (a)")


def test_a_message_that_fails_while_the_user_is_elsewhere_is_kept_with_its_file(ken, served):
    files = [{"name": "a.bin", "content": "AAAA", "is_message": False}]
    session = served.turn("Look", attachments=files).rpartition("/")[2]
    assert served("POST", f"{served.workspace}/unsent/{session}") == [
        {"text": "Look", "uploads": files}
    ]
    served.turn("/help", f"/api/sessions/{session}")
    assert served("POST", f"{served.workspace}/unsent/{session}") == []


def test_edits_files_and_reasons_outlive_a_reload(ken, served, visit):
    ken.model.script(say("One."), say("Two."), call("command", command="touch made"), say("Again."))
    page = visit(served.url)
    for text, answer in (("First", "One."), ("Second", "Two.")):
        send(page, text)
        expect(log(page)).to_contain_text(answer)
        button(page, "Stop").wait_for(state="detached")
    send(page, "Third")
    approval(page).get_by_role("textbox").fill("Not that")
    page.locator("input[type=file]").set_input_files(
        {"name": "n.txt", "mimeType": "text/plain", "buffer": b"hi"}
    )
    button(page, "Remove n.txt").wait_for()
    button(page, "Edit and resend").first.click()
    (edit := page.get_by_role("textbox", name="Edit and resend")).fill("Better")
    page.reload()
    expect(edit).to_have_value("Better")
    expect(approval(page).get_by_role("textbox")).to_have_value("Not that")
    button(page, "Remove n.txt").wait_for()

    button(page, "Stop").click()
    expect(log(page)).to_contain_text("Stopped")
    button(page, "Resend").click()
    expect(page.get_by_role("dialog")).to_contain_text("All later turns")
    expect(log(page)).to_contain_text("Two.")
    button(page, "Drop them and resend").click()
    expect(log(page)).to_contain_text("Again.")


def test_a_reopened_conversation_looks_as_it_did_live(ken, restart, visit):
    ken.write({"a.py": "x = 1\n"})
    ken.env["KEN_MODE"] = "auto"
    ken.model.script(
        say("Let me see.", pause_after=2),
        EDIT,
        say("Edited."),
        Reply(status=400, text="No such luck"),
    )
    page = visit(restart().url)
    send(page, "Look")
    expect(log(page)).to_contain_text("Let")
    send(page, "And edit it")
    page.get_by_title("Waits for the next step").wait_for()
    ken.model.resume.set()
    button(page, "Undo").wait_for()
    send(page, "Once more")
    expect(log(page).get_by_role("alert")).to_be_visible()
    live = log(page).inner_text()

    page.goto(restart().url + page.url[page.url.index("#") :])
    expect(log(page)).to_have_text(live, use_inner_text=True)
    expect(button(page, "Rewind to before this message")).to_have_count(2)


def test_so_do_its_commands_its_delegates_and_its_worktree(ken, restart, visit):
    ken.write({"a.py": "x = 1\n"})
    ken.commit()
    ken.model.script(
        call("delegate", task="Read a.py"),
        call("read_files", paths=["a.py"]),
        say("It sets x."),
        say("All read."),
    )
    page = visit(restart().url)
    page.locator("#composer").fill("/jobs ")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    for text, shown in (
        ("/jobs ", "No background command"),
        ("Look", "All read."),
        ("/help undo", "/undo"),
        ("/mode nonsense", "plan"),
    ):
        send(page, text)
        expect(log(page)).to_contain_text(shown)
        button(page, "Stop").wait_for(state="detached")

    def unfolded():
        log(page).get_by_text("Read a.py").first.click()
        expect(log(page)).to_contain_text("It sets x.")
        expect(log(page).locator(".tool .tool")).to_contain_text("a.py")
        return log(page).inner_text()

    assert "Working in the worktree" in (live := unfolded())
    page.goto(restart().url + page.url[page.url.index("#") :])
    expect(log(page)).to_contain_text("/mode nonsense")
    assert unfolded() == live
    expect(button(page, "Rewind to before this message")).to_have_count(1)
    assert "No background command" not in ken.model.requests[-1].text


def test_a_form_is_not_lost_and_loses_nothing(ken, served, visit):
    text = "prompt: Old\ntools:\n  - read_files  # to look\n  # never more\n  - list_files\n"
    text += "verify: make  # slow\ntags: [a]\n"
    ken.write_home({(path := ".agents/agents/mine/agent.yaml"): text})
    page = visit(served.url)
    button(settings(page, "Agents").get_by_role("group", name="mine"), "Edit").click()
    form = page.get_by_role("dialog")
    form.get_by_label("Verify with").fill("")
    form.get_by_placeholder("Only these tools").fill("comand")
    page.keyboard.press("Enter")
    button(form, "Save").click()
    expect(form).to_contain_text("There is no tool 'comand'")
    form.get_by_placeholder("Only these tools").press("Backspace")
    page.keyboard.type("command\n")
    form.get_by_role("textbox", name="Prompt").fill("Mine")
    page.keyboard.press("Control+f")
    page.keyboard.press("Escape")
    expect(form).not_to_contain_text("Discard what")
    form.get_by_label("Description").press("Escape")
    button(form, "Keep editing").click()

    ken.write_home({path: text.replace("Old", "Theirs")})
    button(form, "Save").click()
    expect(form).to_contain_text("was not overwritten")
    ken.write_home({path: text})
    button(form, "Save").click()
    form.wait_for(state="detached")
    assert (ken.home / path).read_text() == text.replace("Old", "Mine").replace(
        "verify: make  ", "  - command\n"
    )


def test_a_double_click_settles_one_item_and_a_superseded_guard_comes_back(ken, served, visit):
    ken.write_home(
        {"seen.jsonl": "".join(f'{{"text": "Seen {n}", "stated": false}}\n' for n in "abc")}
    )
    ken("memory", "import", str(ken.home / "seen.jsonl"))
    guard = served(
        "POST",
        f"{served.workspace}/knowledge",
        {"text": "Never use yarnpkg", "guards": ["command(yarn *)"]},
    )
    page = visit(served.url)
    page.locator("#composer").press("Control+k")
    page.get_by_role("dialog").wait_for()
    page.keyboard.type("review queue\n")
    button(page, "Confirm").first.hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".review")).to_have_count(2)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Knowledge").click()
    [stated, waiting] = (
        served.get(f"{served.workspace}/knowledge", kind=kind)["items"]
        for kind in ("stated", "waiting")
    )
    assert (len(stated), len(waiting)) == (2, 2)
    served("POST", f"{served.workspace}/knowledge/item", id=waiting[0]["id"], action="decline")
    assert served.get(f"{served.workspace}/knowledge")["total"] == 3

    page.locator(".side").get_by_text(
        next(one["text"] for one in stated if "Seen" in one["text"])
    ).click()
    button(page, "Add a link").click()
    form = page.get_by_role("dialog")
    form.get_by_role("combobox", name="This item").click()
    page.get_by_role("option", name="supersedes").click()
    form.get_by_role("searchbox").fill("arnp")
    assert (
        served.get(f"{served.workspace}/knowledge", search="arnp")["items"][0]["id"] == guard["id"]
    )
    form.get_by_role("radio", name=guard["text"]).check()
    expect(form).to_contain_text("That turns off: command(yarn *)")
    button(form, "Supersede it").click()
    button(page, "Remove the link").click()
    expect(page.get_by_text("None yet.")).to_be_visible()
    ken.model.script(call("command", command="yarn add x"), say("Fine."))
    served.turn("Add x")
    assert guard["text"] in ken.model.requests[-1].results[0]


def test_a_second_tab_goes_on_from_what_was_typed_in_the_first(ken, served, visit):
    ken.model.script(say("Hello."))
    first = visit(served.url)
    send(first, "Hi")
    expect(log(first)).to_contain_text("Hello.")
    (second := first.context.new_page()).goto(first.url)
    expect(log(second)).to_contain_text("Hello.")
    first.locator("#composer").fill("A long thought")
    expect(second.locator("#composer")).to_have_value("A long thought")
