"""Serves the marking page on loopback, to those who have its address."""

import secrets
import signal
import socket
from collections.abc import Callable
from importlib.resources import files
from typing import Annotated, Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import Field, StringConstraints, ValidationError

from asag.errors import InputError
from asag.exam.page.screens import Screens
from asag.exam.stored import StoredMarking
from asag.settings import Settings

_LOOPBACK = "127.0.0.1"
# With any port, since an SSH tunnel may have another at its far end.
_OWN_HOSTS = (_LOOPBACK, "localhost", "::1")
_FILES = {
    "": ("asag.exam", "page/index.html", "text/html"),
    "mark.css": ("asag.exam", "page/mark.css", "text/css"),
    "mark.js": ("asag.exam", "page/mark.js", "text/javascript"),
    "look-up.js": ("asag.exam", "page/look-up.js", "text/javascript"),
    "controls.js": ("asag.exam", "page/controls.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Call(Settings):
    """What the page sends. Each action reads its own fields."""

    marker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    key: str | None = None
    also: list[str] = []
    mark: str | float = ""
    comment: str = Field(default="", max_length=10_000)
    student: str = ""
    question: str = ""
    which: str = "all"
    start: int = Field(default=0, ge=0)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot serve the page on port {port}: {error.strerror}. Give another --port.") from None


def serve(stored: StoredMarking, title: str, listening: socket.socket, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Requests are handled one at a time, so two people's marks never interleave."""
    token = secrets.token_urlsafe(24)
    address = f"http://{_LOOPBACK}:{listening.getsockname()[1]}/{token}/"
    application = _application(stored, Screens(stored, title), token)
    if hasattr(signal, "SIGHUP"):
        # A terminal that is closed stops the page as Ctrl-C does.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    web.run_app(application, sock=listening, print=lambda _: announce(address), access_log=None, shutdown_timeout=1)


def _application(stored: StoredMarking, screens: Screens, token: str) -> web.Application:
    def mark(call: _Call) -> dict[str, Any]:
        key = call.key or ""
        guess = screens.guess_for(key)
        stored.mark(call.marker, [key, *call.also], call.mark, call.comment)
        saved = {"grade": screens.standing(key), "guess": guess, "answers": 1 + len(call.also)}
        return screens.marking(call.marker, None) | {"saved": saved}

    def undo(call: _Call) -> dict[str, Any]:
        return screens.marking(call.marker, stored.undo(call.marker))

    actions: dict[str, Callable[[_Call], dict[str, Any]]] = {
        "open": lambda call: screens.marking(call.marker, call.key) | {"exam": screens.exam()},
        "mark": mark,
        "undo": undo,
        "look-up": lambda call: screens.look_up(call.student, call.question, call.which, call.start),
    }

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
        if request.match_info["name"] not in _FILES:
            raise web.HTTPNotFound
        package, name, kind = _FILES[request.match_info["name"]]
        return web.Response(text=(files(package) / name).read_text(encoding="utf-8"), content_type=kind)

    async def post(request: web.Request) -> web.Response:
        if request.match_info["name"] not in actions:
            raise web.HTTPNotFound
        try:
            call = _Call.model_validate_json(await request.read())
            return web.json_response(actions[request.match_info["name"]](call))
        except ValidationError as error:
            problem = error.errors()[0]
            raise web.HTTPBadRequest(text=f"{' '.join(map(str, problem['loc']))}: {problem['msg']}.") from None
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            raise web.HTTPInternalServerError(text=f"The run folder cannot be written: {error}.") from None

    application = web.Application(middlewares=[guard])
    application.add_routes([web.get("/{token}/{name:.*}", get), web.post("/{token}/{name}", post)])
    return application
