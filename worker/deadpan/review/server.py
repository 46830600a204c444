"""Serves the review page on loopback, to this machine's browser and to no other site that is open in it."""

import asyncio
import signal
import socket
from collections.abc import Callable
from importlib.resources import files

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from deadpan.errors import DeadpanError
from deadpan.review.labels import Label
from deadpan.review.session import Session, StaleError
from deadpan.review.sources import Source

_LOOPBACK = "127.0.0.1"
_FILES = {"/": ("index.html", "html"), "/page.css": ("page.css", "css"), "/page.js": ("page.js", "javascript")}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Change(msgspec.Struct):
    key: str
    label: Label | None
    """None takes the last label back."""


def listen(*ports: int) -> socket.socket:
    """On the first of the ports that is free."""
    for port in ports:
        try:
            return socket.create_server((_LOOPBACK, port))
        except OSError as error:
            cause = error.strerror
    raise DeadpanError(f"cannot listen on port {port}: {cause}; choose another --port")


async def serve(session: Session, source: Source, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM, or until the source fails. `announce` is given the page's address."""
    runner = web.AppRunner(_application(session), access_log=None, shutdown_timeout=2)
    await runner.setup()

    async def open_page() -> None:
        await session.has_started.wait()
        await web.SockSite(runner, listener).start()
        announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/")
        await asyncio.Future()

    work = asyncio.gather(session.fill(source), open_page())
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, work.cancel)
    try:
        await work
    except asyncio.CancelledError:
        pass
    finally:
        await runner.cleanup()


def _application(session: Session) -> web.Application:
    async def page(request: web.Request) -> web.Response:
        name, kind = _FILES[request.path]
        body = files(__package__).joinpath("page", name).read_bytes()
        return web.Response(body=body, content_type=f"text/{kind}", charset="utf-8")

    async def state(request: web.Request) -> web.Response:
        return web.Response(body=msgspec.json.encode(await session.state()), content_type="application/json")

    async def change(request: web.Request) -> web.Response:
        if request.content_type != "application/json":  # A form on another site cannot send this type.
            raise web.HTTPUnsupportedMediaType(text="Send JSON.")
        try:
            wanted = msgspec.json.decode(await request.read(), type=_Change)
            await (session.label(wanted.key, wanted.label) if wanted.label else session.undo(wanted.key))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise web.HTTPBadRequest(text="That is not a label.") from None
        except StaleError:
            raise web.HTTPConflict(text="Nothing was changed, because this tab was out of date.") from None
        except (DeadpanError, OSError) as error:
            raise web.HTTPInternalServerError(text=f"Not saved: {error}") from None
        return await state(request)

    application = web.Application(middlewares=[_only_our_page], client_max_size=4096)
    application.add_routes([*(web.get(path, page) for path in _FILES), web.get("/state", state)])
    application.add_routes([web.post("/labels", change)])
    application.on_response_prepare.append(_add_headers)
    return application


@web.middleware
async def _only_our_page(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site can point its own name at loopback, so the name is checked. The port may be a tunnel's."""
    host = request.headers.get("Host", "")
    name, _, port = host.partition(":")
    if name not in (_LOOPBACK, "localhost") or (port and not port.isdecimal()):
        raise web.HTTPForbidden(text="This page answers only to 127.0.0.1 and localhost.")
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if origin not in (None, f"http://{host}") or (site not in (None, "none", "same-origin") and request.path != "/"):
        raise web.HTTPForbidden(text="Other sites may not use this page.")
    return await handler(request)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
