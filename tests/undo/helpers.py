import os
import stat

from kenning.app.session import Session
from kenning.protocol.events import QuestionAsked
from kenning.protocol.options import Options
from kenning.protocol.undo import UndoRequest
from tests.support.scripted import call, say


def sh(command, **more):
    return call("command", command=command, **more)


def put(path, content):
    return call("write_files", files=[{"path": str(path), "content": content}])


def edit(path, old, new):
    return call("edit_files", files=[{"path": str(path), "old_string": old, "new_string": new}])


def picture(folder):
    """Every path but .git, with its mode and its bytes or target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in folders + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, folder)] = stat.filemode(mode), content
    return found


def paths(files):
    return [file.path for file in files]


class Driver:
    """A real session in this process."""

    def __init__(self, ken, workspace=None, resume=None, **options):
        self.model = ken.model
        options = Options(mode="unrestricted", **options)
        self.session = Session.open(workspace or ken.workspace, options, resume=resume)
        self.project = self.session.project

    async def send(self, text, answers=()):
        events, answers = [], list(answers)
        async for event in self.session.send(text):
            events.append(event)
            if isinstance(event, QuestionAsked):
                self.session.answer(event.id, answers.pop(0))
        assert not answers
        return events

    async def turn(self, *steps, text="go", answers=()):
        self.model.script(*steps, say("Done."))
        events = await self.send(text, answers)
        assert events[-1].outcome == "done", events[-1]
        return events

    async def undo(self, **request):
        return await self.project.undo.apply(UndoRequest("undo", self.session.id, **request))

    async def rewind(self, turn):
        return await self.session.revert(UndoRequest("rewind", self.session.id, turn))

    async def redo(self, **request):
        return await self.project.undo.apply(UndoRequest("redo", self.session.id, **request))
