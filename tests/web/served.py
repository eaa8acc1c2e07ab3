"""A real `ken serve`, and a client for its API."""

import json
import os
import signal
from contextlib import contextmanager

import httpx2

from tests.support.ken import wait_for


class Served:
    def __init__(self, ken, *flags, env=None):
        self.process = ken.start("serve", "--no-open", "--port", "0", *flags, env=env)
        self.url = self.process.stdout.readline().strip()
        assert "token=" in self.url, self.process.communicate()[1]
        self.address, _, self.token = self.url.partition("/?token=")
        self.http = self.client(authorization=f"Bearer {self.token}")
        self.workspace_id = self.get("/api/workspaces")[0]["id"]
        self.workspace = f"/api/workspaces/{self.workspace_id}"

    def client(self, **headers):
        return httpx2.Client(base_url=self.address, headers=headers, trust_env=False, timeout=120)

    def __call__(self, method, route, body=None, /, status=None, **query):
        response = self.http.request(method, route, json=body, params=query)
        assert response.status_code == status if status else response.is_success, response.text
        return response.json() if response.content else None

    def get(self, route, /, **query):
        return self("GET", route, **query)

    def start_turn(self, text, session=None, **more):
        """Returns the route of the session, which is new unless one is given."""
        session = session or f"/api/sessions/{self('POST', '/api/sessions', {})['id']}"
        self("POST", f"{session}/messages", {"text": text, **more})
        return session

    def turn(self, text, session=None, **more):
        session = self.start_turn(text, session, **more)
        self.wait_until_idle()
        return session

    def wait_until_idle(self):
        wait_for(lambda: not any(tab["running"] for tab in self.get("/api/workspaces")), 200)

    def events(self, session, kind=None):
        return [event for event in self.get(session)["events"] if kind in (None, event["type"])]

    @contextmanager
    def feed(self, after=None):
        """Yields an iterator of (id, update)."""

        def updates(lines):
            for line in lines:
                if line.startswith("id: "):
                    number = int(line[4:])
                elif line.startswith("data: "):
                    yield number, json.loads(line[6:])

        headers = {} if after is None else {"last-event-id": str(after)}
        with self.http.stream("GET", "/api/events", headers=headers) as response:
            yield updates(response.iter_lines())

    def stop(self):
        if self.process.returncode is not None:
            return
        self.http.close()
        self.process.terminate()
        try:
            _, errors = self.process.communicate(timeout=60)
        finally:
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)
        assert self.process.returncode == 0 and "Traceback" not in errors, errors
