"""What every page must do in a browser."""

STOPS = "a[href], button, input, summary, [tabindex='0']"
COUNT_STOPS = "(stops) => [...document.querySelectorAll(stops)].filter(stop => stop.checkVisibility()).length"
WATCH_FOCUS = """() => {
    window.reached = new Set();
    addEventListener("focusin", event => reached.add(event.target));
}"""
SMALLEST_FIGURE_TEXT = """() => Math.min(99, ...[...document.querySelectorAll("svg text")].map(
    text => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""
TALLEST_ROW = "() => Math.max(0, ...[...document.querySelectorAll('tr')].map(row => row.offsetHeight))"
SLICED_OR_OVERPRINTED = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    const shared = (x, y) => Math.min(
        Math.min(x.right, y.right) - Math.max(x.left, y.left), Math.min(x.bottom, y.bottom) - Math.max(x.top, y.top));
    const outside = box => Math.max(
        frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
    const bad = k => outside(boxes[k]) > 1 || boxes.some((box, other) => other !== k && shared(box, boxes[k]) > 4);
    return texts.filter((_, k) => bad(k)).map(text => text.textContent);
})"""


def check_keyboard(page):
    """Tab reaches every link, button and scrolling region."""
    stops = page.evaluate(COUNT_STOPS, STOPS)
    page.evaluate(WATCH_FOCUS)
    for _ in range(stops):
        page.keyboard.press("Tab")
    assert page.evaluate("reached.size") == stops > 0, page.url


def check_with_axe(page):
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page, context={"exclude": [["svg *"]]})  # a figure is one image to a screen reader
    assert found.violations_count == 0, f"{page.url}\n{found.generate_report()}"


def check_layout(page):
    """On the present screen, the page does not scroll sideways, and its rows and figures can be read."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    assert page.evaluate(SMALLEST_FIGURE_TEXT) >= 9, page.url
    assert page.evaluate(TALLEST_ROW) < 300, page.url
    assert page.evaluate(SLICED_OR_OVERPRINTED) == [], page.url
