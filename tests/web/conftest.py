import pytest

from kenning.frontends.web.build import ensure_page
from tests.support.ken import needs_program
from tests.web.browsing import chromium, new_context
from tests.web.served import Served


@pytest.fixture(scope="session")
def built():
    """Before any scratch home, so that npm finds its own settings."""
    needs_program("npm")
    ensure_page()


@pytest.fixture
def serve(built, ken):
    ken.env["KEN_OFFLINE"] = "1"
    started = []

    def start(*flags, **more):
        started.append(Served(ken, *flags, **more))
        return started[-1]

    yield start
    ken.model.resume.set()
    for server in started:
        server.stop()


@pytest.fixture
def served(serve):
    return serve()


# Not for the whole session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser():
    needs_program("chromium")
    with chromium() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens a page in a browser profile of its own. No page may fault, or ask another host."""
    contexts, faults = [], []

    def note(said):
        if said.type == "error" and "Failed to load resource" not in said.text:
            faults.append(said.text)

    def open_page(url, **options):
        contexts.append(context := new_context(browser, **options))
        own = (url.partition("/?")[0], "data:")
        context.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        context.on("console", note)
        context.on("weberror", lambda raised: faults.append(raised.error))
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
