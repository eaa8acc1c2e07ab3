"""Chromium against the real server."""

import base64
import io

from PIL import Image
from playwright.sync_api import expect

from tests.memory.helpers import extracts
from tests.support.ken import wait_for
from tests.support.scripted import Reply, call, say
from tests.web.browsing import EDIT, approval, button, log, new_context, send, serious_violations


def test_chat_approve_see_the_diff_undo_and_resend(ken, served, visit):
    ken.write({"a.py": "x = 1\n"})
    ken.commit()
    ken.model.script(EDIT, Reply("It is **two** now.", reasoning="A private thought."))
    page = visit(served.url)
    page.locator("#composer").press_sequentially("Change @a")
    page.get_by_role("option", name="@a.py").wait_for()
    assert "token" not in page.url
    page.get_by_role("option", name="@a.py").click()
    page.keyboard.press("Enter")
    expect(approval(page).locator("[data-kind=added]")).to_contain_text("x = 2")
    assert not serious_violations(page)
    assert ken.read("a.py") == b"x = 1\n"
    page.keyboard.press("Alt+y")

    expect(log(page).locator("strong")).to_have_text("two")
    expect(log(page).locator(".tool [data-kind=removed]")).to_contain_text("x = 1")
    expect(page.get_by_role("textbox", name="a.py")).to_contain_text("x = 2")
    expect(log(page)).not_to_contain_text("private thought")
    button(page, "Reasoning").click()
    expect(log(page)).to_contain_text("private thought")

    button(page, "Undo").click()
    button(page.get_by_role("dialog"), "Undo").click()
    expect(page.get_by_role("textbox", name="a.py")).to_contain_text("x = 1")
    assert ken.read("a.py") == b"x = 1\n"
    button(page, "Redo").click()
    button(page.get_by_role("dialog"), "Redo").click()
    expect(page.get_by_role("textbox", name="a.py")).to_contain_text("x = 2")
    assert not serious_violations(page)

    ken.model.script(say("Left alone."))
    button(page, "Edit and resend").click()
    page.get_by_role("textbox", name="Edit and resend").fill("Leave it")
    button(page, "Resend").click()
    button(page, "Rewind files and conversation").click()
    expect(log(page)).to_contain_text("Left alone.")
    expect(log(page)).not_to_contain_text("Change @a.py")
    assert ken.read("a.py") == b"x = 1\n" and "**two**" not in ken.model.requests[-1].text


def test_a_long_reply_is_followed_until_the_reader_scrolls_up_and_can_be_steered(
    ken, served, visit
):
    text = "".join(f"Part {number:03}.\n\n" for number in range(120))
    ken.model.script(say(f"{text}The end.", pause_after=60), say("As you wish."))
    page = visit(served.url)
    send(page, "Go on at length")
    expect(page.get_by_text("Part 060.")).to_be_in_viewport()
    send(page, "Then stop")
    expect(page.get_by_title("Waits for the next step")).to_be_in_viewport()
    log(page).hover()
    page.mouse.wheel(0, -500)
    button(page, "Go to the end").wait_for()
    ken.model.resume.set()
    button(page, "Stop").wait_for(state="detached")
    expect(page.get_by_text("The end.")).not_to_be_in_viewport()
    button(page, "Go to the end").click()
    expect(page.get_by_text("As you wish.")).to_be_in_viewport()
    assert "Then stop" in ken.model.requests[1].text


def test_an_approval_survives_a_reload_and_shows_in_other_pages(ken, served, visit):
    ken.model.script(call("command", command="touch made"), say("Understood."))
    page = visit(served.url)
    send(page, "Make it")
    expect(approval(page)).to_contain_text("touch made")
    page.reload()
    expect(approval(page)).to_contain_text("touch made")
    # A browser gives one server six connections, so a stream for each page would hang here.
    for _ in range(6):
        (another := page.context.new_page()).goto(served.address)
        expect(approval(another)).to_be_visible()
    page.context.close()

    second = visit(served.url)
    approval(second).get_by_role("textbox").fill("Use mkdir")
    second.keyboard.press("Enter")
    expect(log(second)).to_contain_text("Understood.")
    assert "Use mkdir" in ken.model.requests[-1].results[0]
    assert not (ken.workspace / "made").exists()


def test_a_pasted_image_reaches_the_model_and_a_reply_stays_text(ken, served, visit):
    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "PNG")
    encoded = base64.b64encode(picture.getvalue()).decode()
    markup = "<img src=x onerror=alert(1)>"
    remote = f"{ken.model.url}/leak.png"
    ken.model.script(say(f"Red. {markup} ![chart]({remote}) [click](javascript:alert(1))"))
    ken.write({markup: ""})
    page = visit(served.url)
    page.locator("#composer").evaluate(
        """(box, encoded) => {
            const clipboardData = new DataTransfer();
            const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
            clipboardData.items.add(new File([bytes], "image.png", { type: "image/png" }));
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
        }""",
        encoded,
    )
    button(page, "Remove image.png").wait_for()
    send(page, "What colour?")
    expect(log(page)).to_contain_text(f"Red. {markup}")
    assert encoded in ken.model.requests[0].text
    expect(log(page).locator("img")).to_have_js_property("naturalWidth", 8)
    assert log(page).locator("a").evaluate_all("all => all.map(a => a.href)") == [remote]
    button(page, "Files").click()
    expect(button(page, markup)).to_be_visible()


def test_what_another_port_is_sent_serves_only_the_users_own_programs(ken, served, browser):
    with new_context(browser) as context:
        (page := context.new_page()).goto(served.url)
        page.locator("#composer").wait_for()
        assert page.evaluate("fetch('/api/sessions').then(answer => answer.status)") == 200
        (cookie,) = [cookie for cookie in context.cookies() if "~" in cookie["path"]]
        paths = ("/", "/api/", "/api/sessions", "/api/~/")
        (own,) = context.cookies([f"http://127.0.0.1:1{path}" for path in paths])
    with served.client(cookie=f"{cookie['name']}={cookie['value']}") as holder:
        assert holder.get("/api/sessions").json() == []
    with served.client(cookie=f"{cookie['name']}={own['value']}") as impostor:
        assert impostor.get("/api/sessions").status_code == 401


def test_a_first_run_says_that_no_model_is_set_until_a_key_is(ken, serve, visit):
    for name in ("KEN_MODEL", "KEN_API_KEY", "KEN_BASE_URL"):
        ken.env.pop(name, None)
    served = serve()
    page = visit(served.url)
    button(page, "Choose a model").wait_for()
    expect(button(page, "Model: local/default")).to_be_visible()
    assert not serious_violations(page)
    served("PUT", f"{served.workspace}/keys/ANTHROPIC_API_KEY", {"value": "made-up"})
    button(page, "Choose a model").wait_for(state="detached")


def test_two_workspaces_at_once(ken, served, visit):
    (other := ken.home / "other").mkdir()
    ken.model.script(say("Slow and steady.", pause_after=2), call("command", command="touch made"))
    ken.model.script(say("Made it."))
    page = visit(served.url)
    tabs = page.get_by_role("navigation", name="Workspaces")
    send(page, "First task")
    expect(log(page)).to_contain_text("Slow")
    page.keyboard.press("Control+o")
    page.get_by_label("Folder").fill("~/OT")
    button(page.get_by_role("dialog"), "other").click()
    expect(page.get_by_label("Folder")).to_have_value("~/other/")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="What shall we do in other?").wait_for()
    send(page, "Second task")
    approval(page).wait_for()

    button(tabs, "project Working").click()
    expect(log(page)).not_to_contain_text("Second task")
    button(page, "Stop").click()
    expect(log(page)).to_contain_text("Stopped")
    button(tabs, "other Needs you").click()
    button(approval(page), "Always").click()
    expect(log(page)).to_contain_text("Made it.")
    assert (other / "made").exists() and not (ken.workspace / "made").exists()
    expect(page.locator(".conversation")).to_have_count(1)


def test_one_click_keeps_a_correction_with_its_check(ken, serve, visit):
    del ken.env["KEN_LEARNING"]
    lesson = {"quote": "no print here", "forbid": "code(*.py, print)"}
    extracts(ken.model, lesson | {"breaks": "print(1)", "passes": "log(1)"})
    ken.model.script(say("Understood."))
    page = visit(serve().url)
    send(page, "ugh, no print here")
    expect(log(page)).to_contain_text("0 existing lines")
    button(page, "Keep").click()
    wait_for(lambda: ken.json("memory", "list")[0]["guards"] == ["code(*.py, print)"])
    page.reload()
    button(log(page), "Forget").wait_for()
    expect(button(page, "Keep")).to_have_count(0)


def test_forgetting_what_was_just_learned_brings_back_what_it_replaced(ken, served, visit):
    old = ken.json("memory", "add", "Use npm")["id"]
    said = "Always use pnpm"
    ken.model.script(call("knowledge", action="add", text=said, quote=said, replaces=old), say("."))
    page = visit(served.url)
    send(page, said)
    expect(log(page)).to_contain_text("Use npm")
    page.get_by_text("2 steps").wait_for()
    if button(log(page), "Keep").count():
        button(log(page), "Keep").click()
    wait_for(lambda: [item["text"] for item in ken.json("memory", "list")] == [said])
    button(log(page), "Forget").click()
    expect(log(page)).to_contain_text("Forgotten")
    page.reload()
    expect(log(page)).to_contain_text("Forgotten")
    assert [item["text"] for item in ken.json("memory", "list")] == ["Use npm"]


def test_editing_knowledge_and_an_agent(ken, served, visit):
    ken.write({".agents/agents/poet/agent.yaml": "# Keep me.\ndescription: Rhymes.\n"})
    served("POST", f"{served.workspace}/knowledge", {"text": "The lock file is committed"})
    page = visit(served.url, color_scheme="dark")
    dialog = page.get_by_role("dialog")
    button(page, "Knowledge").click()
    button(page, "Add knowledge").click()
    dialog.get_by_label("Text").fill("Install with npm")
    button(dialog, "Save").click()
    button(page, "Edit").click()
    dialog.get_by_label("Text").fill("Install with pnpm")
    dialog.get_by_role("combobox", name="Tags").fill("tooling")
    page.keyboard.press("Enter")
    assert not serious_violations(page)
    button(dialog, "Save").click()
    expect(page.locator(".earlier")).to_contain_text("Install with npm")
    button(page, "Add a link").click()
    dialog.get_by_label("The lock file is committed").check()
    button(dialog, "Save").click()
    button(page, "Share").click()
    expect(page.get_by_role("main")).to_contain_text(".agents/knowledge.md")
    assert b"Install with pnpm" in ken.read(".agents/knowledge.md")
    assert not serious_violations(page)
    item = served.get(f"{served.workspace}/knowledge", search="pnpm")["items"][0]
    assert item["tags"] == ["tooling"] and "relates_to" in [link["type"] for link in item["links"]]

    page.keyboard.press("Control+k")
    dialog.get_by_role("textbox").fill("settings agents")
    page.keyboard.press("Enter")
    button(page.get_by_role("group", name="poet"), "Edit").click()
    dialog.get_by_role("textbox", name="Prompt").fill("Answer in verse.")
    assert not serious_violations(page)
    button(dialog, "Save").click()
    dialog.wait_for(state="detached")
    assert b"# Keep me." in ken.read(".agents/agents/poet/agent.yaml")

    ken.model.script(say("Roses are red."))
    button(page, "Back to the conversation").click()
    button(page, "Agent: coder").click()
    page.get_by_role("menuitem", name="poet").click()
    button(page, "Agent: poet").wait_for()
    send(page, "Hello")
    expect(log(page)).to_contain_text("Roses are red.")
    assert "Answer in verse." in ken.model.requests[0].system


def test_a_conversation_that_a_terminal_holds_offers_a_fork(ken, served, visit):
    ken.model.script(say("In the terminal.", pause_after=1), say("In the fork."))
    terminal = ken.start("run", "Held elsewhere")
    wait_for(lambda: ken.model.requests)
    page = visit(served.url)
    page.get_by_title("Held elsewhere").click()
    button(page, "Fork").click()
    page.get_by_role("heading", name="Held elsewhere (fork)").wait_for()
    send(page, "Go on")
    expect(log(page)).to_contain_text("In the fork.")
    ken.model.resume.set()
    terminal.communicate()


def test_a_password_chinese_and_a_narrow_window(ken, serve, visit):
    served = serve(env={"KEN_WEB_PASSWORD": "open sesame", "KEN_LANGUAGE": "zh-CN"})
    page = visit(served.address, viewport={"width": 400, "height": 800})
    page.get_by_label("密码").fill("open sesame")
    page.keyboard.press("Enter")
    send(page, "/nonsense")
    expect(log(page).get_by_role("alert")).to_contain_text("no command /nonsense")
    expect(page.locator("#composer")).to_have_value("/nonsense")  # what failed is not lost
    expect(page.get_by_role("complementary")).to_have_count(0)
    button(page, "对话").click()
    expect(page.get_by_role("dialog")).to_contain_text("还没有对话")
    assert not serious_violations(page)
