"""Open the report and the server's pages in a browser, and read them."""

import socket
from contextlib import contextmanager
from threading import Thread

import uvicorn
from playwright.sync_api import expect

from capstext.data.read_options import ReadOptions
from capstext.inference.pipeline import Pipeline
from capstext.report.page import build_page
from capstext.server.app import create_app
from capstext.server.served import Served

WIDTH, HEIGHT = 390, 700  # a phone's screen


@contextmanager
def opened(browser, address):
    """Fails if the page logs, opens an alert, is wider than the screen, or asks another site."""
    page, events = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}), []
    own = "data:", address.removesuffix("docs")
    for kind in "pageerror", "dialog":
        page.on(kind, events.append)
    # The browser itself logs each request that the server refuses, or that is lost.
    page.on(
        "console", lambda entry: entry.text.startswith("Failed to load") or events.append(entry)
    )
    page.on("request", lambda request: request.url.startswith(own) or events.append(request))
    page.goto(address)
    yield page
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
    assert page.locator("[title]").count() == 0  # nothing shows only under a mouse
    assert events == []
    page.close()


@contextmanager
def visiting(browser, folder, path=""):
    """Serve a model from a thread, which starts sooner than a process, and open a page of it."""
    server = uvicorn.Server(
        uvicorn.Config(create_app(Served(Pipeline.open(folder)), 8), log_config=None)
    )
    listener = socket.create_server(("127.0.0.1", 0))
    (thread := Thread(target=server.run, args=([listener],))).start()

    def stop():
        server.should_exit = True
        thread.join()

    try:
        with opened(browser, f"http://127.0.0.1:{listener.getsockname()[1]}/{path}") as page:
            page.stop_server = stop
            yield page
    finally:
        stop()


def settled(page):
    expect(page.locator(".busy")).to_have_count(0, timeout=60_000)


def ask(page, text):
    page.fill("#text", text)
    page.press("#text", "Enter")
    settled(page)


def written(folders, data, *training):
    (path := data.with_suffix(".html")).write_text(
        build_page(folders, data, ReadOptions(), *training), "utf-8"
    )
    return path


def cells(table):
    script = (
        "table => [...table.tBodies[0].rows].map(row => [...row.cells].map(c => c.textContent))"
    )
    return table.evaluate(script)


def is_on_screen(locator):
    box = locator.bounding_box()
    return box["y"] > -1 and box["y"] + box["height"] < HEIGHT + 1


def has_focus(locator):
    return locator.evaluate("element => element === document.activeElement")


def figures(locator):
    """Return the figure of each shaded word."""
    script = "marks => marks.map(mark => [mark.textContent, Number(mark.dataset.figure)])"
    return dict(locator.locator("[data-figure]").evaluate_all(script))


def shown_figure(mark):
    return mark.evaluate("mark => getComputedStyle(mark, '::after').content")
