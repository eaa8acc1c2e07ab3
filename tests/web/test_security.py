import base64
import os
import socket

import pytest
from litestar.exceptions import NotAuthorizedException

from kenning.frontends.web.access import Access
from kenning.frontends.web.app import create_app


def test_a_request_needs_the_token_and_the_servers_own_host_and_origin(served):
    assert served.get("/api/sessions") == []
    with served.client() as stranger:
        for route, methods in create_app().openapi_schema.to_schema()["paths"].items():
            for method in methods if route != "/api/login" else ():
                assert stranger.request(method, route).status_code == 401, route
        for route in ("/api/schema/openapi.json", "/%61pi/sessions", "/assets/%2e%2e/api/sessions"):
            assert stranger.get(route).status_code in (401, 404), route
        assert stranger.get("/api/sessions", params={"token": served.token}).status_code == 401
        assert stranger.get("/", headers={"host": "evil.example"}).status_code == 403
    for headers, status in [
        ({"authorization": "Bearer wrong"}, 401),
        ({"origin": "http://evil.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "evil.example"}, 403),
        ({"host": "localhost.evil.example", "origin": "http://localhost.evil.example"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"origin": served.address}, 200),
        ({"host": "localhost:2222", "origin": "http://localhost:2222"}, 200),  # an SSH tunnel
    ]:
        assert served.http.get("/api/sessions", headers=headers).status_code == status, headers

    policy = served.http.head("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "script-src 'self';" in policy
    assert "unsafe" not in policy and "http" not in policy and "*" not in policy


def test_the_password_gives_a_cookie_and_guesses_are_limited(serve):
    served = serve("--password", "пароль 1")
    with served.client() as browser:
        cookie = browser.post("/api/login", json={"secret": "пароль 1"}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "strict" in cookie.lower() and served.token not in cookie
        assert browser.get("/api/sessions").status_code == 200

        def guess(secret, number=0):
            headers = {"x-forwarded-for": f"192.0.2.{number}"}
            return browser.post("/api/login", json={"secret": secret}, headers=headers).status_code

        assert [guess("wrong", number) for number in range(6)] == [401] * 5 + [429]
        assert (guess("пароль 1"), guess(served.token)) == (429, 204)


def test_wrong_bearer_tokens_are_limited_without_locking_the_user_out(serve):
    served = serve("--password", "open sesame")
    with served.client(authorization="Bearer wrong") as guesser:
        answers = [guesser.get("/api/sessions") for _ in range(11)]
        assert [answer.status_code for answer in answers] == [401] * 10 + [429]
        assert answers[-1].headers["retry-after"] == "60"
    assert served.get("/api/sessions") == []
    served("POST", "/api/login", {"secret": "open sesame"})
    assert "needs a JSON body" in served("POST", "/api/sessions", status=400)["detail"]


def test_folder_completion_names_only_folders(ken, served):
    ken.write_home({"code/app/a.py": "", "code/.cache/a": "", "code/a.txt": ""})
    for typed, found in [
        ("~/code/", ["~/code/app/"]),
        ("~/code/.", ["~/code/.cache/"]),
        (f"{ken.home}/Co", [f"{ken.home}/code/"]),
        ("~/code/a.txt/", []),
        ("a\0/", []),
    ]:
        assert served.get("/api/folders", typed=typed) == found


def test_another_address_is_refused_without_a_password(ken):
    assert "needs a password" in ken("serve", "--host", "0.0.0.0", "--no-open", status=2).stderr


@pytest.mark.parametrize(
    ("listens_on", "host", "is_known"),
    [
        ("127.0.0.1", "[::1]:16100", True),
        ("127.0.0.1", "192.0.2.7", False),
        ("127.0.0.1", "evil.example@localhost", False),
        ("127.0.0.1", "", False),
        ("0.0.0.0", "192.0.2.7:16100", True),
        ("0.0.0.0", "Ken.Example", True),
        ("0.0.0.0", "evil.example", False),
    ],
)
def test_names_that_the_server_answers_to(listens_on, host, is_known):
    assert Access(listens_on, "password", ["ken.example"]).knows_host(host) == is_known


def test_a_ticket_works_once_and_no_password_is_not_an_empty_one():
    access = Access("127.0.0.1")
    access.log_in(ticket := access.new_ticket(), "")
    for secret in (ticket, ""):
        with pytest.raises(NotAuthorizedException):
            access.log_in(secret, "")


def test_the_file_api_stays_inside_the_workspace(ken, served):
    ken.write_home({"outside.txt": "private", "outside.png": "private"})
    ken.write({"a.svg": "<svg><script>1</script></svg>", ".agents/.env": "A_KEY=private-key\n"})
    (ken.workspace / "link").symlink_to(ken.home)
    os.mkfifo(ken.workspace / "pipe")
    for route in ("files", "file", "image", "git/diff"):
        for path in ("../home/outside.png", f"{ken.home}/outside.txt", "link/outside.txt"):
            served("GET", f"{served.workspace}/{route}", status=403, path=path)
        # git has only the link's text, so its diff reads nothing outside.
        served(
            "GET", f"{served.workspace}/{route}", status=200 if "git" in route else 403, path="link"
        )
    served("GET", f"{served.workspace}/file", status=403, path=".agents/.env")
    served("GET", f"{served.workspace}/file", status=400, path="pipe")
    served("GET", f"{served.workspace}/file", status=400, path="a\0b")
    served("GET", f"{served.workspace}/file", status=404, path="~/outside.txt")
    served("GET", "/api/workspaces/unknown/files", status=404)
    for search in ("../home/", f"{ken.home}/", "~/"):
        assert served.get(f"{served.workspace}/paths", search=search) == []
    picture = served.http.get(f"{served.workspace}/image", params={"path": "a.svg"})
    assert "sandbox" in picture.headers["content-security-policy"]

    session = f"/api/sessions/{served('POST', '/api/sessions', {})['id']}"
    large = {"name": "large.txt", "content": base64.b64encode(bytes(20_000_001)).decode()}
    refusal = served("POST", f"{session}/messages", {"text": "", "attachments": [large]}, 413)
    assert "20,000,000 bytes" in refusal["detail"]


def test_the_wide_cookie_counts_only_from_the_servers_own_user(monkeypatch):
    access = Access("127.0.0.1")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        ends = client.getsockname(), server.getsockname()
        assert access.admits_own(access.own_cookie, *ends)
        assert not access.admits_own("wrong", *ends)
        assert not access.admits_own(access.own_cookie, ("192.0.2.1", ends[0][1]), ends[1])
        another_user = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: another_user)
        assert not access.admits_own(access.own_cookie, *ends)
