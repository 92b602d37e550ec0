"""Sending stored content to a client."""

from urllib.parse import quote

from aiohttp import web

from gateway.store import Store, blobs
from gateway.store.blobs import Blob

TEXT = "text/plain; charset=utf-8"

_INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def download(store: Store, blob: Blob, name: str) -> web.Response:
    """Whatever the bytes hold, a browser saves them and never shows or runs them."""
    response = inline(store, blob, "application/octet-stream")
    response.headers["Content-Disposition"] = _saved_as(name)
    return response


def download_text(text: str, name: str) -> web.Response:
    headers = {"Content-Type": TEXT, "Content-Disposition": _saved_as(name), **_INERT}
    return web.Response(body=text.encode(errors="replace"), headers=headers)


def inline(store: Store, blob: Blob, media_type: str) -> web.Response:
    """The bytes are read only as they are sent."""
    return web.Response(
        body=blobs.stream(store, blob),
        headers={"Content-Type": media_type, "Content-Length": str(blob.size), **_INERT},
    )


def _saved_as(name: str) -> str:
    return f"attachment; filename*=UTF-8''{quote(name, safe='')}"
