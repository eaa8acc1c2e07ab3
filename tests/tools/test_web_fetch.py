import gzip
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kenning import Options, Session
from tests.support.scripted import Reply, say
from tests.support.turns import results_of, send

pytestmark = pytest.mark.anyio
RULE = "fetch(127.0.0.1)"


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            status, headers, body = {
                "/page": (
                    200,
                    {"content-type": "text/html; charset=latin-1"},
                    b"<h1>Caf\xe9</h1><script>no()</script><a href='/x'>link</a>",
                ),
                "/moved": (302, {"location": "/page"}, b""),
                "/elsewhere": (
                    302,
                    {"location": f"http://localhost:{server.server_port}/secret"},
                    b"",
                ),
                "/loop": (302, {"location": "/loop"}, b""),
                "/huge": (
                    200,
                    {"content-type": "text/plain", "content-encoding": "gzip"},
                    gzip.compress(b"word\n" * 2_000_000),
                ),
                "/binary": (200, {"content-type": "application/zip"}, b"PK"),
            }.get(self.path, (404, {}, b"Gone"))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.paths = []
    server.fetch = lambda path: (
        "web_fetch",
        {"url": f"http://127.0.0.1:{server.server_port}{path}"},
    )
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


async def test_pages_arrive_as_bounded_markdown(ken, site):
    paths = ["/moved", "/huge", "/binary", "/loop", "/missing"]
    page, huge, binary, loop, missing = await results_of(
        ken, *map(site.fetch, paths), mode="plan", allow=[RULE]
    )
    assert page.text.endswith(f"# Café\n\n[link](http://127.0.0.1:{site.server_port}/x)")
    assert len(huge.text) <= 30_000 and "Only the first" in huge.text
    assert "not text" in binary.text and "redirects" in loop.text
    assert missing.is_error and "404" in missing.text


async def test_a_private_address_needs_a_rule_that_names_it(ken, site):
    other = ("web_fetch", {"url": f"http://127.0.0.2:{site.server_port}/page"})
    local, private = await results_of(
        ken, site.fetch("/page"), other, mode="auto", allow=["fetch(*)"]
    )
    assert local.is_error and "a service on your machine" in local.text and not site.paths
    assert private.is_error and "needs the rule fetch(127.0.0.2)" in private.text
    ken.write_home({".agents/config.json": {"permissions": {"deny": ["fetch(localhost)"]}}})
    (respelled,) = await results_of(ken, site.fetch("/page"), can_ask=True)
    assert respelled.is_error and not site.paths
    ken.write_home({".agents/config.json": {}})
    (redirected,) = await results_of(ken, site.fetch("/elsewhere"), allow=[RULE])
    assert redirected.is_error and site.paths == ["/elsewhere"]


async def test_one_yes_fetches_a_page_of_this_machine_once(ken, site):
    ken.model.script(*(Reply(calls=[site.fetch(path)]) for path in ("/moved", "/huge")), say("."))
    async with Session.open(ken.workspace, Options(can_ask=True)) as session:
        await send(session, "Look at my app", ["yes", "no"])
    assert site.paths == ["/moved", "/page"]


async def test_only_the_web_and_only_when_online(ken, site, monkeypatch):
    (scheme,) = await results_of(ken, ("web_fetch", {"url": f"file://{__file__}"}))
    assert "Only http" in scheme.text
    monkeypatch.setenv("KEN_OFFLINE", "1")
    (offline,) = await results_of(ken, site.fetch("/page"), allow=[RULE])
    assert "offline" in offline.text and not site.paths
