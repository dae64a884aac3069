"""The HTML report in a real browser."""

import re
import shutil

import pytest
from helpers import skip_outside_ci
from made_up_runs import long_run_fixture, made_up_run, story_fixture  # noqa: F401
from markupsafe import escape

from handicate.report import render

MARKUP = (
    "\"'></title></svg></dd><script>window.ran = true</script><img src=x onerror='window.ran = true'>{{ 7 * 7 }}<!--"
)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        skip_outside_ci("chromium is not installed: scripts/install-chromium installs it")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def visit(browser, tmp_path_factory):
    tab, folder = browser.new_page(), tmp_path_factory.mktemp("pages")
    tab.set_default_timeout(120_000)

    def open_page(html):
        (path := folder / f"{len(list(folder.iterdir()))}.html").write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        tab.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        return tab

    return open_page


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("markup")
    return render(made_up_run(folder, [0.3, None, -0.1], items=20, sealed=0.2, looked=True, text=MARKUP))


@pytest.mark.parametrize(("escaped", "policy"), [(True, True), (True, False), (False, True), (False, False)])
def test_a_script_in_an_answer_does_nothing_unless_both_defences_are_removed(visit, hostile, escaped, policy):
    page = hostile if escaped else hostile.replace(str(escape(MARKUP)), MARKUP.removesuffix("<!--"))
    tab = visit(page if policy else re.sub('<meta http-equiv="Content-Security-Policy".*', "", page))
    assert tab.evaluate("window.ran === true") == (not escaped and not policy)
    if escaped:
        assert tab.locator("script, img").count() == 0
        assert (
            tab.locator("#answers dd", has_text="Perhaps some rope").first.inner_text() == f"Perhaps some rope.{MARKUP}"
        )


def test_the_page_fits_a_phone_in_light_and_dark_and_fetches_nothing(visit, story, long_run, tmp_path):
    unbroken = made_up_run(tmp_path, [0.3, None], items=12, text="W" * 3000)
    tab, requests, complaints = visit(""), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    for store in (long_run, unbroken, story):
        visit(render(store))
        for width in (320, 800, 1300):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert (len(requests), complaints) == (3, [])

    colours = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        colours.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
