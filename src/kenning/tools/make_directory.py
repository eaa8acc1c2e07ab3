from kenning.protocol.effects import Write
from kenning.tools.base import Action, Arguments, Grant, Output, ToolContext, tool


class MakeDirectory(Arguments):
    path: str


@tool("make_directory", "Create a folder and its parents.", MakeDirectory)
def make_directory(args: MakeDirectory, context: ToolContext) -> Action:
    path = context.resolve(args.path)

    async def run(_: Grant) -> Output:
        path.mkdir(parents=True, exist_ok=True)
        return Output(f"{context.shown(path)}/ exists now.", "created")

    return Action(context.shown(path), [Write(path)], run)
