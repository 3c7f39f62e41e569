"""What the tests of the report and of the server's pages ask of every page."""

from contextlib import contextmanager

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
