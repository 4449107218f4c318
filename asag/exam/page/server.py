"""Serves the marking page on loopback, to those who have its address."""

import secrets
import signal
import socket
from collections.abc import Callable
from importlib.resources import files
from json import JSONDecodeError

from aiohttp import web
from aiohttp.typedefs import Handler

from asag.errors import GraderError, InputError
from asag.exam.page.actions import Actions

_LOOPBACK = "127.0.0.1"
# With any port, since an SSH tunnel may have another at its far end.
_OWN_HOSTS = (_LOOPBACK, "localhost", "::1")
_KINDS = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot serve the page on port {port}: {error.strerror}. Give another --port.") from None


def serve(actions: Actions, listening: socket.socket, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Requests are handled one at a time, so two people's marks never interleave."""
    token = secrets.token_urlsafe(24)
    address = f"http://{_LOOPBACK}:{listening.getsockname()[1]}/{token}/"
    application = page_application(actions, token)
    if hasattr(signal, "SIGHUP"):
        # A terminal that is closed stops the page as Ctrl-C does.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    web.run_app(application, sock=listening, print=lambda _: announce(address), access_log=None, shutdown_timeout=1)


def page_application(actions: Actions, token: str) -> web.Application:
    assets = {file.name: file for file in files(__package__).iterdir() if file.name.rpartition(".")[2] in _KINDS}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        own_origin = f"http://{request.host}"
        if request.url.host not in _OWN_HOSTS or request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="This page is served only to its own address on this machine.")
        if not secrets.compare_digest(request.match_info.get("token", "").encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Use the whole address that `asag mark` printed when it last started.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def get(request: web.Request) -> web.Response:
        if (name := request.match_info["name"] or "index.html") not in assets:
            raise web.HTTPNotFound
        return web.Response(text=assets[name].read_text(encoding="utf-8"), content_type=_KINDS[name.rpartition(".")[2]])

    async def post(request: web.Request) -> web.Response:
        if request.match_info["name"] not in actions.by_name:
            raise web.HTTPNotFound
        try:
            return web.json_response(actions(request.match_info["name"], dict(await request.json())))
        except (InputError, GraderError, JSONDecodeError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            raise web.HTTPInternalServerError(text=f"The run folder cannot be written: {error}.") from None

    application = web.Application(middlewares=[guard])
    application.add_routes([web.get("/{token}/{name:.*}", get), web.post("/{token}/{name}", post)])
    return application
