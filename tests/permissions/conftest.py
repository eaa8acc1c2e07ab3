import pytest

from kenning.app.project import Project
from kenning.app.session import Session
from kenning.permissions.saved import add_rule
from kenning.protocol.effects import Run
from kenning.protocol.options import Options


@pytest.fixture
def gate_for(ken):
    """The gate of a real session in the scratch workspace."""
    projects = []

    def build(mode="smart", *, allow=(), ask=(), deny=(), **options):
        for decision, rules in (("ask", ask), ("deny", deny)):
            for rule in rules:
                add_rule(ken.workspace, decision, rule)
        projects.append(Project(ken.workspace))
        return Session(projects[-1], Options(mode=mode, allow=allow, **options))._context.gate

    yield build
    for project in projects:
        project.db.close()


@pytest.fixture
def misjudged():
    """Of commands given one a line, with ⏎ for a newline, those that get another outcome."""

    def check(gate, outcome, commands):
        lines = [line.strip().replace("⏎", "\n") for line in commands.strip().split("\n")]
        verdicts = {line: gate.judge([Run(line)]) for line in lines}
        return {line: (v.outcome, v.reason) for line, v in verdicts.items() if v.outcome != outcome}

    return check


@pytest.fixture
def repository(ken):
    """Two commits, an edit, an ignored .env, and a link that leads outside."""
    ken.write({"src/a.py": "foo = 1\n", "README.md": "hi\n", ".gitignore": ".env\n"})
    ken.write({".env": "TOKEN=hunter2\n", ".env.example": "TOKEN=\n", "package.json": {}})
    ken.commit()
    ken.write({"src/b.py": "bar = 2\n"})
    ken.commit("Second")
    ken.write({"src/a.py": "foo = 3\n"})
    ken.write_home({"notes/private.txt": "dear diary\n"})
    (ken.workspace / "v").symlink_to(ken.home / "notes")
    return ken.workspace
