from collections.abc import Callable

from kenning.tools.base import Action, Arguments, Grant, Output, Tool, ToolContext, tool


class Load(Arguments):
    name: str


def load_tool(text_of: Callable[[str], str]) -> Tool:
    @tool("load", "Load a listed skill, or the schema of a listed MCP tool.", Load, essential=True)
    def load(args: Load, _: ToolContext) -> Action:
        async def run(_: Grant) -> Output:
            return Output(text_of(args.name.strip()), "loaded")

        return Action(args.name, [], run)

    return load
