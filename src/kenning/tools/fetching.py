"""Fetches a page through the gate, and turns it into Markdown."""

import asyncio
from contextlib import suppress
from urllib.parse import urljoin

import httpx2

from kenning.models.http import new_client, uses_proxy
from kenning.protocol.effects import Fetch
from kenning.protocol.errors import ToolError
from kenning.protocol.version import VERSION
from kenning.tools.base import Action, Grant, Output
from kenning.workspace.addresses import LOOPBACK, is_private, look_up
from kenning.workspace.textfiles import is_binary

MAX_BYTES = 2_000_000
MAX_REDIRECTS = 5
MAX_SIBLINGS = 1000
TIMEOUT_SECONDS = 30
_HEADERS = {
    "accept": "text/markdown, text/html, text/*;q=0.9, */*;q=0.5",
    "accept-encoding": "identity",
    "user-agent": f"kenning/{VERSION}",
}
_NOT_CONTENT = ["title", "script", "style", "noscript", "template", "svg", "nav", "iframe"]


def prepare_fetch(written: str) -> Action:
    first = _web_url(written.strip())

    async def run(grant: Grant) -> Output:
        url, cleared = first, {_by_name(first)}

        async def clear(effect: Fetch) -> None:
            if effect not in cleared:
                await grant.request([effect], str(url))
                cleared.add(effect)

        for _ in range(MAX_REDIRECTS + 1):
            await clear(_by_name(url))  # even looking a name up tells its owner something
            addresses = await _look_up(url)
            await clear(Fetch(url.host, private=any(map(is_private, addresses))))
            response, body = await _get(url, addresses)
            if not response.has_redirect_location:
                return await asyncio.to_thread(_page, url, response, body)
            url = _web_url(response.headers["location"], url)
        raise ToolError(f"{first} redirects more than {MAX_REDIRECTS} times.")

    return Action(str(first), [_by_name(first)], run)


def _by_name(url: httpx2.URL) -> Fetch:
    return Fetch(url.host, private=url.host in LOOPBACK)


def _web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        url = base.join(text) if base else httpx2.URL(text)
    except httpx2.InvalidURL as error:
        raise ToolError(f"{text!r} is not a URL: {error}") from error
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError(f"Only http:// and https:// URLs can be fetched, not {text!r}.")
    return url


async def _look_up(url: httpx2.URL) -> list[str]:
    try:
        return await look_up(url.raw_host.decode(), is_proxied=uses_proxy(url))
    except OSError as error:
        raise ToolError(f"Cannot find the host {url.host}: {error.strerror}.") from error


async def _get(url: httpx2.URL, addresses: list[str]) -> tuple[httpx2.Response, bytes]:
    # Connects to the very address that was judged: a second look-up could give another.
    targets = [url] if uses_proxy(url) else [url.copy_with(host=address) for address in addresses]
    headers = {**_HEADERS, "host": url.netloc.decode()}
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), new_client(url) as client:
            for target in targets:
                request = client.build_request(
                    "GET",
                    target,
                    headers=headers,
                    extensions={"sni_hostname": url.raw_host.decode()},
                )
                try:
                    response = await client.send(request, stream=True)
                except httpx2.ConnectError:
                    if target == targets[-1]:
                        raise
                    continue
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk[: MAX_BYTES - len(body)]
                    if len(body) == MAX_BYTES:
                        break
                await response.aclose()
                break
    except TimeoutError as error:
        raise ToolError(f"{url} did not answer within {TIMEOUT_SECONDS} s.") from error
    except httpx2.HTTPError as error:
        raise ToolError(f"Cannot fetch {url}: {error or type(error).__name__}") from error
    return response, bytes(body)


def _page(url: httpx2.URL, response: httpx2.Response, body: bytes) -> Output:
    kind = response.headers.get("content-type", "").partition(";")[0].lower()
    if "html" in kind:
        text = _markdown(body, response.charset_encoding, url)
    elif (
        not (kind or is_binary(body))
        or kind.startswith("text/")
        or kind.endswith(("json", "xml", "script", "yaml"))
    ):
        text = body.decode(response.encoding or "utf-8", "replace")
    else:
        raise ToolError(f"{url} is {kind or 'binary'}, which is not text.")
    if len(body) == MAX_BYTES:
        text += f"\n[Only the first {MAX_BYTES:,} bytes were fetched.]"
    status = f"HTTP {response.status_code}"
    return Output(f"==> {url} ({status})\n{text}", status, is_error=response.is_error)


def _markdown(html: bytes, encoding: str | None, url: httpx2.URL) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    for element in page(_NOT_CONTENT):
        element.decompose()
    for link in page("a", href=True):
        with suppress(ValueError):
            link["href"] = urljoin(str(url), str(link["href"]))
    # The converter takes quadratic time over a long list or table.
    if all(len(element.contents) <= MAX_SIBLINGS for element in page(("ol", "table", "tbody"))):
        converter = MarkdownConverter(
            heading_style="ATX", strip=["img"], escape_underscores=False, escape_asterisks=False
        )
        with suppress(RecursionError):
            return converter.convert_soup(page).strip()
    return page.get_text("\n", strip=True)
