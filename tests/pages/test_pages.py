"""Every page of the last build, in headless Chromium."""

import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from eesp._core.resources import SOURCES
from eesp.book import contents

HTML = Path(os.environ.get("EESP_BUILD", SOURCES / "_build")).resolve() / "html"
PAGES = [file.stem for file in sorted((SOURCES / "book").glob("*.md"))] + contents.chapters()
LEAST_CONTRAST = Path(__file__).with_name("least_contrast.js").read_text()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    assert (HTML / "index.html").is_file(), "Run make book first."
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=HTML)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("google-chrome") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def phone(browser, site):
    """A small, dark screen that fails the test on a script error or a request that goes astray."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}, color_scheme="dark"), []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(site), refuse)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield page
    page.close()
    assert not faults


@functools.cache
def parsed(file):
    return BeautifulSoup(file.read_text("utf-8"), "html.parser")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_on_a_dark_phone(phone, site, name):
    phone.goto(f"{site}{name}.html")
    if formulas := phone.locator("article .math").count():
        expect(phone.locator("article .math mjx-container")).to_have_count(formulas, timeout=20_000)
    assert phone.locator("mjx-merror").count() == 0
    prose = phone.evaluate(
        "[...document.querySelectorAll('article p')].map(p => p.innerText).join()"
    )
    assert not any(residue in prose for residue in ("{glue", "\\frac", ":::", "$$", " nan"))
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375
    assert phone.evaluate("document.documentElement.dataset.theme") == "dark"
    contrast, where = phone.evaluate(LEAST_CONTRAST)
    assert contrast >= 4.5, where
    for image in phone.locator("article img").all():
        assert len(image.get_attribute("alt").split()) > 4
        assert image.evaluate("i => i.naturalWidth > 0 && getComputedStyle(i).filter") == "none"
    link = phone.locator(".bd-docs-nav a", has_text="Scorecard")
    expect(link).not_to_be_in_viewport()
    phone.locator(".primary-toggle:visible").first.click()
    link.click()
    expect(phone.locator("article h1")).to_contain_text("Scorecard")


@pytest.mark.parametrize("name", PAGES)
def test_internal_links_lead_somewhere(name):
    file = HTML / f"{name}.html"
    for link in parsed(file).select("a[href]"):
        if not urlparse(link["href"]).scheme:
            path, anchor = urldefrag(link["href"])
            target = (file.parent / unquote(path)).resolve() if path else file
            assert target.is_file() and (not anchor or parsed(target).find(id=unquote(anchor))), (
                link
            )


def test_search(phone, site):
    phone.goto(f"{site}search.html?q=Delaunay")
    expect(
        phone.locator("ul.search a", has_text="Lines, planes and Delaunay").first
    ).to_be_visible()


def test_the_index_lists_every_figure_and_table_of_both_papers():
    found = {
        urldefrag(link["href"])[1] for link in parsed(HTML / "papers.html").select("article a")
    }
    for paper, n_tables in (("orujov", 10), ("scaffold", 9)):
        assert {f"{paper}-figure{k}" for k in range(1, 6)} <= found
        assert {f"{paper}-table{k:02}" for k in range(1, n_tables + 1)} <= found
