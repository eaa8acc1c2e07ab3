"""Builds the workbench's page into the wheel. Without Node.js the wheel is built without it."""

import runpy
import shutil
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WorkbenchHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":  # `ken serve` builds it in a checkout, on first use
            return
        build = runpy.run_path(str(Path(self.root, "src/kenning/frontends/web/build.py")))
        packages = Path(self.root, "ui/node_modules")
        had_packages = packages.exists()
        try:
            build["ensure_page"]()
        except build["NoNodeError"] as error:
            self.app.display_warning(str(error))
        else:
            build_data["artifacts"].append("/src/kenning/frontends/web/static")
        finally:
            if not had_packages:  # hundreds of megabytes that only the build needed
                shutil.rmtree(packages, ignore_errors=True)
