"""Which mode a session may be in."""

import os
from pathlib import Path

from kenning.app.project import Project
from kenning.config.trust import refuse_under_session, under_session
from kenning.protocol.effects import MODES, Mode, stricter
from kenning.protocol.errors import UsageError
from kenning.protocol.options import Options


def starting_mode(project: Project, options: Options) -> Mode:
    """A mode that cannot be had is an error if it was asked for, and is lowered if it was set."""
    mode = options.mode or project.settings.mode
    if under_session():
        mode = _under_session(mode, options)
    if mode == "auto" and Path.home().resolve().is_relative_to(project.root):
        if options.mode:
            raise UsageError(
                f"The mode auto cannot be used in {project.root}, where it could change all your "
                "files with no undo. Change to a project's folder, or pass --workspace."
            )
        return "smart"
    return mode


def _under_session(mode: Mode, options: Options) -> Mode:
    """A `ken` that a model started has no more rights than the default, or than that model."""
    if options.allow or options.add_dirs:
        refuse_under_session("widen permissions with --allow or --add-dir")
    inherited = next((one for one in MODES if one == os.environ.get("KEN_MODE", "").lower()), None)
    ceiling = stricter(inherited or "smart", "smart")
    if any(asked and stricter(asked, ceiling) != asked for asked in (options.mode, inherited)):
        refuse_under_session("raise the mode")
    return stricter(mode, ceiling)
