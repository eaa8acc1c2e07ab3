"""Hosts and ports. 127.0.0.2 plays a host that is not this machine's `localhost`."""

import asyncio
import json
import re
import socket
import urllib.request

import pytest

from kenning import Options, Session, events
from kenning.workspace.sandbox.packages import mirrors
from tests.sandbox.helpers import AUTO, converse, free_port, get, python, run, until
from tests.support.ken import wait_for
from tests.support.scripted import call, say
from tests.support.turns import send

pytestmark = pytest.mark.anyio
HOST = "127.0.0.2"


def allowing(*rules):
    return [*AUTO, *(word for rule in rules for word in ("--allow", rule))]


def tunnel(address, port):
    return python(
        "import http.client, os; proxy = os.environ['HTTPS_PROXY'][7:]\n"
        f"c = http.client.HTTPConnection(proxy); c.set_tunnel({address!r}, {port})\n"
        "c.request('GET', '/'); print(c.getresponse().read().decode())"
    )


def test_with_nobody_to_ask_a_host_is_refused_and_named(ken, site):
    far = site(HOST)
    ken.model.script(call("command", command=f"{get(far.url)}; {get(far.url)}"), say("Done."))
    done = ken(*AUTO, "go", status=3)
    assert done.stderr.count(f"--allow 'fetch({HOST})'") == 1
    assert f"blocked a connection to {HOST}" in ken.model.requests[-1].results[0]
    assert not far.requests


def test_an_allowed_host_is_reached_through_the_proxy_alone(ken, site):
    far = site(HOST)
    direct = python(f"import socket; socket.create_connection(({HOST!r}, {far.port}))")
    commands = get(f"{far.url}/a?b=c"), tunnel(HOST, far.port), direct
    plain, tunnelled, around = run(ken, *commands, flags=allowing(f"fetch({HOST})"))
    assert plain == tunnelled == "hello\n" and "Failed" in around
    assert [request.path for request in far.requests] == ["/a?b=c", "/"]


def test_a_wildcard_opens_no_private_address_and_no_port(ken, site):
    far, near = site(HOST), site()
    commands = get(far.url), get(near.url), tunnel("localhost", near.port)
    results = run(ken, *commands, flags=allowing("fetch(*)", "fetch(localhost)"), status=3)
    assert all("blocked a connection" in result for result in results)
    assert not far.requests and not near.requests


@pytest.mark.parametrize("how", ["offline", "denied"])
def test_no_rule_outweighs_being_offline_or_a_denial(ken, site, how):
    far, near = site(HOST), site()
    if how == "denied":
        rules = {"deny": [f"fetch({HOST})", "fetch(localhost)"]}
        ken.write_home({".agents/config.json": {"permissions": rules}})
    flags = allowing(f"fetch({HOST})", f"fetch(localhost:{near.port})")
    env = {"KEN_OFFLINE": "1" if how == "offline" else None}
    results = run(ken, get(far.url), get(near.url), flags=flags, env=env)
    assert all("blocked a connection" in result for result in results)
    assert not far.requests and not near.requests


def test_the_users_own_proxy_is_used_and_its_password_stays_outside(ken, site):
    outer = site()
    env = {"http_proxy": f"http://me:pass-w0rd-9@127.0.0.1:{outer.port}", "NO_PROXY": None}
    fetched, shown = run(
        ken, get(f"http://{HOST}:81/x"), "env", flags=allowing(f"fetch({HOST})"), env=env
    )
    assert fetched == "hello\n" and outer.requests[0] == f"{HOST}:81 Basic bWU6cGFzcy13MHJkLTk="
    assert "pass-w0rd" not in shown and str(outer.port) not in shown


@pytest.mark.parametrize(
    "request_line", ["GET / HTTP/1.1", "CONNECT a\x1b[2J:1 HTTP/1.1", "junk", ""]
)
def test_a_bad_request_to_the_proxy_gets_an_answer(ken, request_line):
    code = (
        "import os, socket; port = int(os.environ['http_proxy'].split(':')[2])\n"
        "s = socket.create_connection(('127.0.0.1', port))\n"
        f"s.sendall({request_line.encode()!r} + b'\\r\\n\\r\\n'); print(s.recv(12))"
    )
    assert run(ken, python(code)) == ["b'HTTP/1.1 400'\n"]


async def test_a_service_on_this_machine_takes_one_question_a_session(ken, site):
    near = site()
    at_once = f"for n in 1 2 3; do {get(near.url)} & done; wait"
    [question], results = await converse(ken, [at_once, get(near.url)], ["yes"])
    assert (question.tool, question.rules) == ("network", [f"fetch(localhost:{near.port})"])
    assert results[0].count("hello") == 3 and results[1] == "hello\n"
    _, [refused] = await converse(
        ken, [f"{get(near.url)}; {get(near.url)}"], [("no", "Use a mock")]
    )
    assert "Use a mock" in refused and len(near.requests) == 4


@pytest.mark.parametrize("answer", ["always", "everywhere"])
async def test_an_answer_is_remembered_for_the_project_or_for_all(ken, site, answer):
    far = site(HOST)
    assert (await converse(ken, [get(far.url)], [answer]))[1] == ["hello\n"]
    assert run(ken, get(far.url)) == ["hello\n"]
    (other := ken.home / "other").mkdir()
    [elsewhere] = run(ken, get(far.url), cwd=other, status=None)
    assert (elsewhere == "hello\n") == (answer == "everywhere")


async def test_yes_to_a_name_is_no_yes_to_a_private_address_behind_it(ken, site):
    far = site(HOST)
    _, [result] = await converse(ken, [get(far.url)], ["yes"])
    assert "private address" in result and not far.requests


async def test_a_question_does_not_use_up_the_timeout_and_ends_with_its_command(ken, site):
    near = site()
    leaves = f"timeout -s KILL 1 {get(near.url)}"
    ken.model.script(
        call("command", command=leaves),
        call("command", command=get(near.url), timeout=2),
        say("Done."),
    )
    asked = []
    async with Session.open(ken.workspace, Options(mode="auto", can_ask=True)) as session:
        async for event in session.send("go"):
            if isinstance(event, events.ApprovalRequested):
                asked.append(event.id)
                if len(asked) == 2:
                    assert [question.id for question in session.waiting] == [event.id]
                    await asyncio.sleep(2.5)
                    session.answer(event.id, "yes")
    assert ken.model.requests[-1].results[-1] == "hello\n"
    assert "ended while the question about localhost:" in ken.model.requests[1].results[-1]


@pytest.mark.parametrize(
    ("address", "is_taken"), [("127.0.0.1", False), ("::1", False), ("0.0.0.0", True)]
)
def test_a_jobs_port_opens_outside_and_both_are_told_where(ken, site, address, is_taken):
    port = site().port if is_taken else free_port()
    ken.write({"index.html": "from the job"})
    server = f"sleep 0.5; python -m http.server --bind {address} {port}"
    inner = f"until grep -q ':{port:04X} ' /proc/net/tcp*; do sleep 0.05; done"
    opened = []

    def browse(request):
        [url] = re.findall(r"can open (http://localhost:\d+)", request.text)
        opened.extend([url, urllib.request.urlopen(url.replace("localhost", "127.0.0.1")).read()])
        return call("job", id="1", action="stop")

    ken.model.script(
        call("command", command=server, background=True),
        call("command", command=inner),
        browse,
        say("Done."),
    )
    done = ken(*AUTO, "go")
    url, page = opened
    assert page == b"from the job" and url in done.stderr
    assert url.endswith(f":{port}") != is_taken
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))


def test_a_foreground_commands_port_stays_inside(ken):
    port = free_port()
    listener = python(
        f"import os, socket, time; s = socket.create_server(('', {port})); time.sleep(0.6)\n"
        f"open('up', 'w'); os.system({until('checked')!r})"
    )
    ken.model.script(
        call("command", command="sleep 60", background=True),
        call("command", command=listener),
        say("Done."),
    )
    process = ken.start(*AUTO, "go")
    wait_for((ken.workspace / "up").exists)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    ken.write({"checked": ""})
    assert str(port) + "\n" not in process.communicate()[1]


async def test_two_sessions_of_one_process_share_no_network(ken):
    port = free_port()
    serve = python(
        f"import socket, time; s = socket.create_server(('', {port})); open('up', 'w'); time.sleep(60)"
    )
    async with Session.open(ken.workspace, Options(mode="auto")) as first:
        ken.model.script(
            call("command", command=serve, background=True),
            call("command", command=until("up")),
            say("Done."),
        )
        async for _ in first.send("go"):
            pass
        connect = python(f"import socket; socket.create_connection(('127.0.0.1', {port}))")
        [question], [result] = await converse(ken, [connect], ["no"])
    assert question.summary == f"localhost:{port}" and "Failed" in result


def test_registries_come_from_the_users_settings_and_not_the_projects(ken):
    ken.write_home(
        {
            ".npmrc": "\ufeffregistry=https://npm.corp.test/\r\n@a:registry = http://localhost:4873\r\n"
            "; registry=https://old.test\r\nhttps-proxy=http://proxy.test:3128\r\n",
            ".config/pip/pip.conf": "[global]\nextra-index-url =\n  https://u:p@a.test/s\n  https://b.test\n",
            ".config/uv/uv.toml": '[[index]]\nurl = "https://uv.test/simple"\n',
            ".cargo/config.toml": '[source.m]\nregistry = "sparse+https://crates.test/index/"\n',
            ".m2/settings.xml": '<settings xmlns="http://ns.test"><!-- <url>http://no.test</url> -->'
            "<mirror><url>\n https://maven.test/r</url></mirror></settings>",
        }
    )
    ken.write({"pip.conf": "index-url = https://project.test"})
    env = {"UV_INDEX": "mine=https://env.test", "PIP_CONFIG_FILE": str(ken.workspace / "pip.conf")}
    found = mirrors(env, [ken.workspace])
    assert {host for host in found if host.endswith((".test", "4873"))} == {
        *("npm.corp.test", "localhost:4873", "a.test", "b.test", "uv.test"),
        *("crates.test", "maven.test", "env.test"),
    }


def test_settings_that_name_mirrors_are_shown_without_their_credentials(ken):
    ken.write_home(
        {
            ".npmrc": "registry=https://me:hunter2@npm.test/\n//npm.test/:_authToken=hunter2\n",
            ".m2/settings.xml": "<settings><servers><server><password>hunter2</password></server>"
            "</servers><mirrors>maven.test</mirrors></settings>",
        }
    )
    ken.write({"show.sh": "cat ~/.npmrc ~/.m2/settings.xml"})
    [shown] = run(ken, "sh show.sh")
    assert "npm.test" in shown and "maven.test" in shown and "hunter2" not in shown


def test_packages_go_to_the_sandboxs_own_store_only_if_they_can_be_fetched(ken):
    ken.write_home({".cargo/registry/cached": ""})
    show = python("import json, os; print(json.dumps(dict(os.environ)))")
    [closed], [opened] = run(ken, show), run(ken, show, flags=allowing("fetch(registries)"))
    assert "CARGO_HOME" not in json.loads(closed)
    assert json.loads(opened)["CARGO_HOME"].startswith(json.loads(opened)["XDG_CACHE_HOME"])


async def test_what_a_job_asks_between_turns_comes_with_the_next(ken, site):
    job = call("command", command=f"{until('go')}; {get(site().url)}", background=True)
    ken.model.script(job, say("Started."), call("job", id="1", action="wait"), say("Done."))
    async with Session.open(ken.workspace, Options(mode="auto", can_ask=True)) as session:
        await send(session, "go")
        ken.write({"go": ""})
        while not session.waiting:
            await asyncio.sleep(0.02)
        await send(session, "and now?", ["yes"])
    assert ken.model.requests[-1].results[-1].startswith("hello")
