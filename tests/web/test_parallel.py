"""Two conversations in two worktrees, reviewed and merged in the page."""

from playwright.sync_api import expect

from tests.support.ken import needs_program
from tests.support.scripted import call, say
from tests.web.browsing import approval, button, log, send, serious_violations


def test_two_conversations_change_one_file_and_both_are_merged(ken, served, visit):
    ken.write({"a.py": "x = 1\n"})
    ken.commit()
    served(
        "POST",
        f"{served.workspace}/permissions/rules",
        {"decision": "allow", "rule": "edit(a.py)", "place": "saved"},
    )

    def edit(old, new):
        return call("edit_files", files=[{"path": "a.py", "old_string": old, "new_string": new}])

    ken.model.script(edit("1", "2"), say("Slow and steady.", pause_after=2))
    page = visit(served.url)
    page.locator("#composer").fill("Make it two")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    page.locator("#composer").press("Enter")
    expect(log(page)).to_contain_text("Slow")
    expect(page.get_by_role("textbox", name="a.py")).to_contain_text("x = 2")

    ken.model.script(edit("1", "3"), call("command", command="touch made"), say("It is three."))
    button(page, "Tasks").click()
    button(page, "New conversation in a worktree").click()
    send(page, "Make it three")
    approval(page).wait_for()
    button(page, "Tasks").click()
    expect(page.get_by_role("region", name="Working")).to_contain_text("Make it two")
    assert not serious_violations(page)
    page.get_by_role("region", name="Needs you").get_by_text("Make it three").click()
    button(approval(page), "No").click()
    expect(log(page)).to_contain_text("It is three.")
    ken.model.resume.set()
    served.wait_until_idle()
    assert ken.read("a.py") == b"x = 1\n"

    def merge():
        page.get_by_role("button", name="Merge into").click()
        button(page.get_by_role("dialog"), "Merge").click()

    def review(title):
        button(page.get_by_role("group", name=title), "Review").click()

    button(page, "Tasks").click()
    review("Make it two")
    button(page.locator("[data-kind=added]"), "Comment on line 1").click()
    page.keyboard.type("Twenty, really")
    assert not serious_violations(page)
    page.reload()
    ken.model.script(edit("2", "20"), say("It is twenty."))
    button(page, "Send the comments").click()
    expect(log(page)).to_contain_text("It is twenty.")
    assert "a.py:1: Twenty, really" in ken.model.requests[-1].text
    button(page, "Review and merge").click()
    expect(page.locator("[data-kind=added]")).to_contain_text("x = 20")
    merge()

    review("Make it three")
    assert ken.read("a.py") == b"x = 20\n"
    merge()
    expect(page.get_by_role("alert").filter(has_text="conflicts with")).to_contain_text("a.py")
    both = call("write_files", files=[{"path": "a.py", "content": "x = 23\n"}])
    ken.model.script(call("read_files", paths=["a.py"]), both, say("Resolved."))
    button(page, "Have it resolve them").click()
    expect(log(page)).to_contain_text("Resolved.")
    button(page, "Review and merge").click()
    expect(page.locator("[data-kind=added]")).to_have_text("1+x = 23")
    merge()
    expect(page.get_by_role("region", name="Done").get_by_role("group")).to_have_count(2)
    assert ken.read("a.py") == b"x = 23\n" and ken.json("worktree", "list") == []


def test_comments_are_not_dropped_unsaid_and_go_with_their_worktree(ken, served, visit):
    needs_program("bwrap")
    ken.commit()

    def work():
        line = "echo x > a.py && git add . && git commit -qm Mine"
        ken.model.script(call("command", command=line), say("Done."))
        ken("--mode", "auto", "--worktree", "w", "Add it")

    work()
    page = visit(served.url)
    button(page, "Tasks").click()
    page.get_by_role("group", name="Add it").get_by_text("Add it").click()
    expect(log(page)).to_contain_text("Changed 1 file a.py")
    button(page, "Review and merge").click()
    button(page, "Comment on line 1").click()
    page.keyboard.type("Why x?")
    page.get_by_role("button", name="Merge into").click()
    expect(dialog := page.get_by_role("dialog")).to_contain_text("not sent your comments")
    button(dialog, "Cancel").click()
    dialog.wait_for(state="detached")
    button(page, "Discard").click()
    button(dialog, "Discard").click()
    page.get_by_text("brings back its commits").wait_for()

    work()
    page.set_viewport_size({"width": 420, "height": 800})
    button(page, "Review").click()
    expect(button(page, "Send the comments")).to_be_disabled()
    assert page.get_by_text("Click a line's number").bounding_box()["width"] > 200
