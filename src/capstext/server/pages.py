"""The pages for people: one to try the model, and one to try the API."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import FastAPI, Response

from capstext import web

_PAGES = {"home.html": "/", "docs.html": "/docs"}
# These are not guessed, as Windows may be set to call a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # A page loads files from this server and talks to it, and to nothing else.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_pages(app: FastAPI) -> None:
    """Add a route for each page, style sheet and script."""
    for folder in files(web), files(__package__) / "static":
        for file in folder.iterdir():
            media_type = _MEDIA_TYPES.get(PurePath(file.name).suffix)
            if media_type:
                route = _PAGES.get(file.name, f"/static/{file.name}")
                app.get(route, include_in_schema=False)(_file_route(file, media_type))


def _file_route(file: Traversable, media_type: str) -> Callable[[], Awaitable[Response]]:
    content = file.read_bytes()

    async def send() -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return send
