"""A server written with the SDK: over stdio when run, and over HTTP through `Hosted`."""

import secrets
import socket
import threading
from io import BytesIO
from urllib.parse import parse_qsl, urlencode

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from PIL import Image as Pillow
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse


class Point(BaseModel):
    x: int
    y: int | None = None


def build():
    server = MCPServer("shop", instructions="Prices are in euros.", log_level=None)

    @server.tool()
    async def add(a: int, b: int, context: Context) -> str:
        """Add two numbers."""
        await context.report_progress(1, 2, "adding")
        return f"The sum is {a + b}."

    @server.tool()
    def plot(points: list[Point]) -> Image:
        """Draw points."""
        Pillow.effect_noise((1700, 900), 64).save(buffer := BytesIO(), "PNG")  # over a megabyte
        return Image(data=buffer.getvalue(), format="png")

    @server.resource("shop://hours", description="Opening hours")
    def hours() -> str:
        return "Nine to five."

    @server.resource("shop://items/{name}")
    def item(name: str) -> str:
        return f"One {name}."

    @server.prompt(description="Write an advert")
    def advert(product: str, tone: str = "plain") -> str:
        return f"Advertise {product} in a {tone} tone."

    return server


class Hosted:
    """On loopback. Once `tokens` is a set, it wants one of them, and hands them out by OAuth."""

    def __init__(self, transport="http", port=0):
        self.tokens = None
        self.grants = []
        self.clients = set()  # as (id, secret), from each request for a token
        self.headers = []
        self._refresh_token = None
        self._app = build().sse_app() if transport == "sse" else build().streamable_http_app()
        listener = socket.create_server(("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = self.origin + ("/sse" if transport == "sse" else "/mcp")
        config = uvicorn.Config(self, log_config=None, timeout_graceful_shutdown=0.1, ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self):
        self._server.should_exit = True
        self._thread.join()

    async def __call__(self, scope, receive, send):
        response = await self._guard(Request(scope, receive)) if scope["type"] == "http" else None
        await (response or self._app)(scope, receive, send)

    async def _guard(self, request):
        self.headers.append(dict(request.headers))
        if self.tokens is None:
            return None
        query = request.query_params
        match request.url.path:
            case "/.well-known/oauth-protected-resource/mcp":
                return JSONResponse({"resource": self.url, "authorization_servers": [self.origin]})
            case "/.well-known/oauth-authorization-server":
                return JSONResponse(
                    {
                        "issuer": self.origin,
                        "authorization_endpoint": f"{self.origin}/authorize",
                        "token_endpoint": f"{self.origin}/token",
                        "registration_endpoint": f"{self.origin}/register",
                        "response_types_supported": ["code"],
                        "code_challenge_methods_supported": ["S256"],
                        "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
                    }
                )
            case "/register":
                return JSONResponse({**await request.json(), "client_id": "client"}, 201)
            case "/authorize":
                answer = urlencode({"code": "code", "state": query["state"]})
                return RedirectResponse(f"{query['redirect_uri']}?{answer}", 302)
            case "/token":
                return self._grant(dict(parse_qsl((await request.body()).decode())))
        if request.headers.get("authorization", "").removeprefix("Bearer ") in self.tokens:
            return None
        return JSONResponse({"error": "invalid_token"}, 401, {"WWW-Authenticate": "Bearer"})

    def _grant(self, form):
        """A refresh token works once, so a client that fails to save the next one is locked out."""
        if form["grant_type"] == "refresh_token" and form["refresh_token"] != self._refresh_token:
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.clients.add((form.get("client_id"), form.get("client_secret")))
        self.grants.append(form["grant_type"])
        self._refresh_token, access = secrets.token_hex(8), secrets.token_hex(8)
        self.tokens.add(access)
        return JSONResponse(
            {
                "access_token": access,
                "refresh_token": self._refresh_token,
                "token_type": "Bearer",
                "expires_in": 3600,
            }
        )


if __name__ == "__main__":
    build().run()
