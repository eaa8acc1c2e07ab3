"""Reaches a server over HTTP, and logs in to it with OAuth."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    UserAuth,
    authorize_in_browser,
)
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from kenning.protocol.errors import KenError
from kenning.store.folders import data_folder
from kenning.tools.mcp.launch import Remote, Transport
from kenning.tools.mcp.stdio import MAX_MESSAGE_BYTES

CONNECT_SECONDS = 10
LOGIN_SECONDS = 300


@asynccontextmanager
async def reach(
    remote: Remote, transport: Transport, on_status: Callable[[int], None]
) -> AsyncIterator[tuple[Any, Any]]:
    """`on_status` hears how each request was answered, which the SDK's errors do not tell."""

    async def note_status(response: httpx2.Response) -> None:
        if response.request.method == "POST" or transport == "sse":
            on_status(response.status_code)

    def new_client(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=remote.headers,
            auth=_tokens(remote) if remote.uses_oauth else None,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),  # each call has its own limit
            event_hooks={"response": [note_status]},
        )

    if transport == "sse":
        async with sse_client(
            remote.url, httpx_client_factory=new_client, max_sse_event_size=MAX_MESSAGE_BYTES
        ) as streams:
            yield streams
    else:
        async with (
            new_client() as http,
            streamable_http_client(
                remote.url,
                http_client=http,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


async def log_in(remote: Remote, show_url: Callable[[str], None]) -> None:
    async def open_url(url: str) -> None:
        show_url(url)

    try:
        await authorize_in_browser(_tokens(remote), open_url=open_url, timeout=LOGIN_SECONDS)
    except PreRegistrationRequiredError as error:
        raise KenError(
            "This server lets no new client register. Create a token there, and send it in an "
            "Authorization header."
        ) from error
    except OAuthError as error:
        raise KenError(f"The login failed: {error}.") from error


async def log_out(remote: Remote) -> None:
    try:
        await _tokens(remote).delete_tokens()
    except OAuthError as error:
        raise KenError(f"The logout failed: {error}.") from error


def _tokens(remote: Remote) -> UserAuth:
    """Stored under the exact URL. With no handler, it refreshes but never opens a browser."""
    store = FileOAuthStore(data_folder("mcp"), encryption_key=None)
    return OAuthApp("Kenning", store=store).auth(remote.url, user_id="local")
