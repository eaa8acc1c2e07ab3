"""Writes docs/reference.md from the code: python -m tests.docs.reference"""

import inspect
from pathlib import Path

import click

from kenning.agent.prompt import WORKSPACE_TOOLS, load_tool
from kenning.app.commands.registry import built_in_commands
from kenning.app.project import Project
from kenning.config.commands import read_commands
from kenning.features.asking import declare_ask
from kenning.features.delegation import declare_delegate
from kenning.features.memory.tool import knowledge_tool
from kenning.features.symbols.tool import symbols_tool
from kenning.frontends.cli.app import ken
from tests.support.ken import REPOSITORY

PUBLISHED = REPOSITORY / "docs" / "reference.md"
_COMMON = ("--workspace", "--trust", "--verbose", "--help")


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def leaves(command, context):
    if not isinstance(command, click.Group):
        yield command, context
        return
    for name in command.list_commands(context):
        child = command.get_command(context, name)
        yield from leaves(child, click.Context(child, context, name))


def options(command, context):
    records = (
        param.get_help_record(context)
        for param in command.params
        if isinstance(param, click.Option)
    )
    return [record for record in records if record]


def command_line():
    found = {
        context.command_path: (command, context)
        for command, context in leaves(ken, click.Context(ken, info_name="ken"))
    }
    of_a_turn = options(*found["ken run"])
    rows = []
    for path, (command, context) in found.items():
        given = options(command, context)
        own = [name for name, _ in given if name.split()[0] not in _COMMON]
        flags = "those of a turn" if given == of_a_turn else ", ".join(f"`{name}`" for name in own)
        usage = " ".join([path, *command.collect_usage_pieces(context)[1:]])
        rows.append(
            [f"`{usage}`", " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split()), flags]
        )
    return table(["command", "does", "options"], rows), table(
        ["option", "meaning"], [[f"`{n}`", text] for n, text in of_a_turn]
    )


def signature(schema):
    def field(name, inner):
        mark = "" if name in schema.get("required", []) else "?"
        item = inner.get("items", {})
        shape = f"[{{{signature(item)}}}]" if "properties" in item else "[]" * bool(item)
        return name + mark + shape + (f" ({', '.join(inner['enum'])})" if "enum" in inner else "")

    return ", ".join(field(name, inner) for name, inner in schema["properties"].items())


def generated():
    commands, turn_options = command_line()
    slash = [*built_in_commands(Project(Path.home())), *read_commands([], None).values()]
    tools = [
        tool.spec
        for tool in (
            *WORKSPACE_TOOLS,
            knowledge_tool(None),
            symbols_tool(None, None),
            declare_ask(None),
            declare_delegate(None),
            load_tool(None),
        )
    ]
    sections = [
        "# Reference",
        "Generated from the code by `python -m tests.docs.reference`. "
        "Sizes, counts and times are in [limits.md](limits.md).",
        "## Commands",
        '`ken` alone is `ken chat`, and `ken "PROMPT"` is `ken run`. `ken agent NAME` takes a prompt, or `chat`.\n'
        "Most commands also take `--workspace`, `--trust` and `--verbose`.",
        commands,
        "## Options of a turn",
        turn_options,
        "## Slash commands",
        table(
            ["command", "does"],
            [["`" + f"/{c.name} {c.usage}".strip() + "`", c.description] for c in slash],
        ),
        "## Tools",
        "As the model reads them. [mcp.md](mcp.md) covers the tools of MCP servers.",
        table(
            ["tool", "arguments", "description"],
            [[f"`{t.name}`", f"`{signature(t.parameters)}`", t.description] for t in tools],
        ),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PUBLISHED.write_text(generated(), "utf-8")
