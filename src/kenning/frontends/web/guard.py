"""Stands before every route: checks Host, Origin and credentials, and sets the safety headers."""

import re

from litestar.connection import ASGIConnection
from litestar.datastructures import MutableScopeHeaders
from litestar.exceptions import HTTPException, NotAuthorizedException, PermissionDeniedException
from litestar.response.base import ASGIResponse
from litestar.serialization import encode_json
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from kenning.frontends.web.access import Access

LOGIN = "/api/login"
ASSETS = "/assets/"
# Browsers send a cookie to every port of a host. So the page calls the API under an alias that it
# makes up and keeps in its own origin's storage, and its cookie is set for that path alone.
ALIAS = "/api/~[0-9a-f]{32}/"
_DATA_POLICY = "default-src 'none'; frame-ancestors 'none'; sandbox"
# A worker runs under the policy of its own script, and not the page's.
_ASSET_POLICY = "default-src 'none'; frame-ancestors 'none'; connect-src 'self'"
_HEADERS = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cache-control": "no-store",
}


def cookie_name(host_header: str) -> str:
    """Cookies ignore ports, so two servers on one machine need two names."""
    port = host_header.rpartition(":")[2]
    return f"kenning-{port}" if port.isdigit() else "kenning"


def guarded(app: ASGIApp, access: Access) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        scope["path"] = re.sub(f"^{ALIAS}", "/api/", scope["path"])
        policy = _ASSET_POLICY if scope["path"].startswith(ASSETS) else _DATA_POLICY

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableScopeHeaders.from_message(message)
                headers.setdefault("content-security-policy", policy)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        handler = app
        try:
            _check(scope, access)
        except HTTPException as refusal:
            handler = ASGIResponse(
                body=encode_json({"detail": refusal.detail}),
                status_code=refusal.status_code,
                headers=refusal.headers,
                media_type="application/json",
            )
        await handler(scope, receive, send_with_headers)

    return guard


def _check(scope: Scope, access: Access) -> None:
    scope.setdefault("state", {})
    request: ASGIConnection[object, object, object, object] = ASGIConnection(scope)  # type: ignore[type-var]
    headers, path = request.headers, scope["path"]
    host = headers.get("host", "")
    if not access.knows_host(host):
        raise PermissionDeniedException(
            "This server does not answer to that name. Start it with --allow-host NAME."
        )
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        raise PermissionDeniedException("Requests from another site are refused.")
    # Only what is listed is open, so that no spelling of a path slips past as public.
    if path in ("/", LOGIN) or path.startswith(ASSETS):
        return
    # An image or a frame sends no Origin, and to a cookie another port is the same site.
    if headers.get("sec-fetch-site") not in (None, "none", "same-origin"):
        raise PermissionDeniedException("Requests from another site are refused.")
    cookie = request.cookies.get(cookie_name(host), "")
    authorization = headers.get("authorization", "")
    own = request.cookies.get(f"{cookie_name(host)}-own", "")
    if access.admits(authorization, cookie) or access.admits_own(
        own, scope["client"], scope["server"]
    ):
        return
    if authorization:
        client = request.client.host if request.client else ""
        access.wrong_tokens.check(client)
        access.wrong_tokens.add(client)
    raise NotAuthorizedException(
        "Send the token that `ken serve` printed, as Authorization: Bearer."
    )
