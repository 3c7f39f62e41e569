"""Open the report and the server's pages in a browser, and read them."""

import socket
from contextlib import contextmanager
from threading import Thread

import uvicorn
from playwright.sync_api import expect

from capstext.data.read_options import ReadOptions
from capstext.report.page import build_page
from capstext.server.app import create_app
from capstext.server.served import Served

WIDTH, HEIGHT = 390, 700  # a phone's screen
MARKUP = "<img/src=x onerror=alert(1)> {{7*7}} 今天 שלום"  # a page must show this as text


@contextmanager
def opened(browser, address):
    """Fails if the page logs, opens an alert, is wider than the screen, or asks another site."""
    page, events = _tab_of(browser), []
    own = "data:", "about:", address.removesuffix("docs")
    listeners = {
        "pageerror": lambda error: events.append(error),
        "dialog": lambda alert: events.append(alert),
        # The browser itself logs each request that the server refuses, or that is lost.
        "console": lambda entry: entry.text.startswith("Failed to load") or events.append(entry),
        "request": lambda request: request.url.startswith(own) or events.append(request),
    }
    for kind, listener in listeners.items():
        page.on(kind, listener)
    try:
        page.goto(address)
        yield page
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
        assert page.locator("[title]").count() == 0  # nothing shows only under a mouse
        assert events == []
    finally:
        for kind, listener in listeners.items():
            page.remove_listener(kind, listener)
        page.unroute_all()
        page.goto("about:blank")


def _tab_of(browser):
    """Tests take turns in one tab, since Firefox needs a second to open another."""
    if not browser.contexts:
        return browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    return browser.contexts[0].pages[0]


@contextmanager
def visiting(browser, folder, path="", effort="balanced"):
    """Serve a model from a thread, which starts sooner than a process, and open a page of it."""
    app = create_app(Served.open(folder, 1, effort), 8)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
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
    content = mark.evaluate("mark => getComputedStyle(mark, '::after').content")
    # Firefox leaves the attribute's name in the computed style.
    return content.replace("attr(data-figure)", mark.get_attribute("data-figure"))


def couplings_of(sample):
    return [table.locator("td[style]") for table in sample.locator(".couplings").all()]


def strengths(locator):
    """Return how strongly each shaded word is coloured, from 0 to 1."""
    script = "marks => marks.map(mark => Math.abs(mark.style.getPropertyValue('--strength')))"
    return locator.locator("[data-figure]").evaluate_all(script)


def is_cut_off(table):
    """Say whether any cell of a table reaches past the edge of its box."""
    return table.evaluate(
        """table => {
            const box = table.parentElement, edge = box.getBoundingClientRect().right;
            const cells = [...table.querySelectorAll("th, td")];
            return cells.some(cell =>
                cell.getBoundingClientRect().right > edge || cell.scrollWidth > cell.clientWidth);
        }"""
    )
