"""The tools that need nothing but the workspace, in the order that the model sees them."""

from kenning.tools.command import command
from kenning.tools.delete_files import delete_files
from kenning.tools.edit_files import edit_files
from kenning.tools.job import job
from kenning.tools.list_files import list_files
from kenning.tools.make_directory import make_directory
from kenning.tools.plan import plan
from kenning.tools.read_files import read_files
from kenning.tools.search_files import search_files
from kenning.tools.web_fetch import web_fetch
from kenning.tools.write_files import write_files

WORKSPACE_TOOLS = (
    list_files,
    read_files,
    search_files,
    edit_files,
    write_files,
    delete_files,
    make_directory,
    command,
    job,
    web_fetch,
    plan,
)
