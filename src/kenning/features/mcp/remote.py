"""Reaches a server over HTTP, and logs in to it with OAuth."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from kenning.features.mcp.launch import Remote, Transport
from kenning.features.mcp.stdio import MAX_MESSAGE_BYTES
from kenning.protocol.errors import KenError
from kenning.store.folders import data_folder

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

    auth = await _authorizer(remote) if remote.oauth else None

    def new_client(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=remote.headers,
            auth=auth,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),  # each call has its own limit
            event_hooks={"response": [note_status, _bound]},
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


async def _bound(response: httpx2.Response) -> None:
    """The SDK bounds each event of a stream, but reads any other reply whole."""
    if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
        return
    decoded = response.aiter_bytes  # not the bytes on the wire, which may be compressed

    async def counted(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
        size = 0
        async for chunk in decoded(chunk_size):
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                raise httpx2.StreamError(f"it is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
            yield chunk

    response.aiter_bytes = counted  # type: ignore[method-assign]


async def log_in(remote: Remote, show_url: Callable[[str], None]) -> None:
    async def open_url(url: str) -> None:
        show_url(url)

    try:
        auth = await _authorizer(remote, is_login=True)
        await authorize_in_browser(auth, open_url=open_url, timeout=LOGIN_SECONDS)
    except PreRegistrationRequiredError as error:
        raise KenError(
            "This server lets no new client register. Register one there and give its `clientId` "
            "under `oauth`, or send a token in an Authorization header."
        ) from error
    except (OAuthError, ValueError) as error:
        raise KenError(f"The login failed: {error}.") from error


async def log_out(remote: Remote) -> None:
    try:
        await (await _authorizer(remote)).delete_tokens()
    except OAuthError as error:
        raise KenError(f"The logout failed: {error}.") from error


async def _authorizer(remote: Remote, *, is_login: bool = False) -> UserAuth:
    """Its tokens are stored under the exact URL. It refreshes them, and never opens a browser."""
    assert remote.oauth
    given, store = remote.oauth, FileOAuthStore(data_folder("mcp"), encryption_key=None)
    scopes = given.scopes.split() if isinstance(given.scopes, str) else given.scopes

    def with_client(client: RegisteredClient | None) -> UserAuth:
        settings = ServerSettings(
            client=client,
            scopes=scopes or None,
            redirect_uri=f"http://localhost:{given.callback_port}/callback"
            if given.callback_port
            else None,
            allow_fixed_redirect_uri=bool(given.callback_port),
        )
        app = OAuthApp("Kenning", store=store, server_settings={remote.url: settings})
        return app.auth(remote.url, user_id="local")

    auth = with_client(None)
    # Between logins, a client's secret goes only to the issuer that the user last logged in at.
    known = given.client_id and await (auth.discover() if is_login else auth.get_tokens())
    if not known:
        return auth
    issuer, secret = known.authorization_server.issuer, given.client_secret or None
    return with_client(
        RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=secret)
    )
