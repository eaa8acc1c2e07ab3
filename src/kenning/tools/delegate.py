from collections.abc import Awaitable, Callable

from kenning.tools.base import Action, Arguments, Grant, Output, Tool, ToolContext, tool


class Delegate(Arguments):
    task: str
    agent: str | None = None


def delegate_tool(run_agent: Callable[[Delegate, Grant], Awaitable[Output]]) -> Tool:
    @tool(
        "delegate",
        "Have an agent do a task in a fresh context and report. It sees only the task. "
        "Several run in parallel.",
        Delegate,
        parallel=True,
    )
    def delegate(args: Delegate, _: ToolContext) -> Action:
        summary = f"{args.agent}: {args.task}" if args.agent else args.task
        return Action(summary, [], lambda grant: run_agent(args, grant))

    return delegate
