"""Every page of the last build, in headless Chromium."""

import functools
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import eesp
from eesp._core.resources import SOURCES
from eesp.book import contents

HTML = Path(os.environ.get("EESP_BUILD", SOURCES / "_build")).resolve() / "html"
PAGES = [file.stem for file in sorted((SOURCES / "book").glob("*.md"))] + contents.chapters()
LEAST_CONTRAST = Path(__file__).with_name("least_contrast.js").read_text()
CLIPPED_FORMULAS = Path(__file__).with_name("clipped_formulas.js").read_text()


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
    phone.evaluate(
        "document.querySelectorAll('.admonition.dropdown .toggle-button').forEach(b => b.click())"
    )
    if formulas := phone.locator("article .math").count():
        expect(phone.locator("article .math mjx-container")).to_have_count(formulas, timeout=20_000)
    assert phone.locator("mjx-merror").count() == 0
    prose = phone.evaluate(
        "[...document.querySelectorAll('article p')].map(p => p.innerText).join()"
    )
    assert not any(residue in prose for residue in ("{glue", "\\frac", ":::", "$$", " nan"))
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375
    assert phone.evaluate(CLIPPED_FORMULAS) == []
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


@pytest.mark.parametrize(
    ("query", "page", "opening"),
    [
        ("Theorem 4.11", "orujov/random_data", "Theorem 4.11"),
        ("4.11", "orujov/random_data", "Theorem 4.11"),
        ("Table 10", "orujov/ablations", "Table 10"),
        ("Table 3", "orujov/contamination", "Table 3"),
        ('"Theorem 4.11"', "orujov/random_data", "Theorem 4.11"),
        ("Section 4.1", "orujov/vote", "Profile"),
        ("Remark 4.6", "orujov/vote", "Remark 4.6"),
        ("Algorithm 2", "orujov/window", "Algorithm 2"),
        ("leverage", "orujov/contamination", "everage"),
    ],
)
def test_search_leads_first_to_the_thing_itself(phone, site, query, page, opening):
    phone.goto(f"{site}search.html?q={query}")
    expect(phone.locator(".search-summary")).to_contain_text("finished", timeout=20_000)
    # Both papers have a Table 3.
    hits = [a.get_attribute("href") for a in phone.locator("ul.search li > a").all()[:2]]
    hit = next(href for href in hits[: 1 + (query == "Table 3")] if href.startswith(page))
    phone.goto(site + hit)
    assert opening in phone.locator(":target").inner_text()[:400]


def test_search_says_whose_table_it_found_and_shows_no_tex(phone, site):
    phone.goto(f"{site}search.html?q=Table 3")
    expect(phone.locator(".search-summary")).to_contain_text("finished", timeout=20_000)
    phone.wait_for_load_state("networkidle")
    first_hits = phone.locator("ul.search li > a").all_inner_texts()[:2]
    assert {hit.partition(":")[0] for hit in first_hits} == {"Orujov", "Raykov and Little"}
    excerpts = phone.locator("ul.search p.context").all_inner_texts()
    assert len(excerpts) > 5
    assert not [excerpt for excerpt in excerpts if "\\" in excerpt]


def test_a_printed_table_has_all_its_rows(browser, site):
    page = browser.new_page(viewport={"width": 760, "height": 500})
    page.goto(f"{site}orujov/contamination.html")
    frame = page.locator("#orujov-table03 .pst-scrollable-table-container")
    is_whole = "f => f.scrollHeight <= f.clientHeight + 1"
    assert not frame.evaluate(is_whole)
    page.emulate_media(media="print")
    assert frame.evaluate(is_whole)


def test_a_table_that_is_cut_says_so(browser, site):
    page = browser.new_page(viewport={"width": 1280, "height": 600})
    page.goto(f"{site}orujov/contamination.html")
    hint = page.locator("#orujov-table03 .scroll-hint")
    expect(hint).to_be_hidden()
    page.set_viewport_size({"width": 375, "height": 600})
    expect(hint).to_be_visible()


def test_a_slider_agrees_with_its_figure_after_going_back(phone, site):
    phone.goto(f"{site}scaffolds/recurrence.html")
    slider = phone.locator(".explorer input").first
    image = phone.locator(".explorer-frame img")
    frames = {slider.input_value(): image.get_attribute("src")}
    for key in ("Home", "End"):
        slider.press(key)
        frames[slider.input_value()] = image.get_attribute("src")
    phone.goto(f"{site}index.html")
    phone.go_back()
    assert frames[slider.input_value()] == image.get_attribute("src")


def test_a_long_table_keeps_its_labels_in_view(browser, site):
    page = browser.new_page(viewport={"width": 1280, "height": 600})
    page.goto(f"{site}orujov/contamination.html#orujov-table03")
    frame = page.locator("#orujov-table03 .pst-scrollable-table-container")
    assert frame.evaluate("f => f.scrollWidth <= f.clientWidth + 1")
    page.set_viewport_size({"width": 375, "height": 600})
    frame.scroll_into_view_if_needed()
    frame.evaluate("f => f.scrollTo(1e4, 1e4)")
    expect(frame.locator("th").last).to_be_in_viewport()
    expect(frame.locator("tr").last.locator("td").first).to_be_in_viewport()


def test_the_drawer_closes_on_a_heading_and_a_figure_opens_on_a_tap(phone, site):
    phone.goto(f"{site}orujov/replicate_law.html")
    phone.locator(".secondary-toggle:visible").first.click()
    phone.locator("dialog[open] a[href^='#']").last.click()
    expect(phone.locator("dialog[open]")).to_have_count(0)
    phone.locator("#orujov-figure1 img").click()
    phone.wait_for_url("**/*.png")


def test_a_copy_button_leaves_the_prompt_behind(phone, site):
    phone.context.grant_permissions(["clipboard-read", "clipboard-write"])
    phone.goto(f"{site}building.html")
    phone.locator("button.copybtn").first.click()
    assert phone.evaluate("navigator.clipboard.readText()").strip() == "make book"


@pytest.mark.parametrize("name", ["orujov/window", "scaffolds/graphs", "scaffolds/recurrence"])
def test_a_figure_to_play_with_works_offline_from_disk(browser, name):
    page = browser.new_context(offline=True).new_page()
    page.goto((HTML / f"{name}.html").as_uri())
    figure = page.locator("figure:has(.explorer)")
    assert figure.locator("input").count()
    for slider in figure.locator("input").all():
        seen = set()
        for key in ("Home", "End"):
            slider.press(key)
            seen.add(figure.locator("img").get_attribute("src"))
            assert figure.locator(".explorer p").inner_text()
        assert len(seen) == 2


def downloaded_cells(name):
    file = HTML / f"{name}.html"
    link = parsed(file).select_one(".chapter-run a.download")["href"]
    return nbformat.read(file.parent / link, 4).cells


def bare(formula):
    return re.sub(r"\\tag\{\d+\}|\\(?:begin|end)\{split\}|\s", "", formula)


@pytest.mark.parametrize("name", contents.chapters())
def test_jupyter_typesets_the_formulas_of_the_page(name):
    """Jupyter cuts out whatever stands between dollar signs before it reads any Markdown."""
    texts = [cell.source for cell in downloaded_cells(name) if cell.cell_type == "markdown"]
    theirs = [bare(formula) for text in texts for formula in re.findall(r"(?s)\$\$(.*?)\$\$", text)]
    displayed = (div.get_text() for div in parsed(HTML / f"{name}.html").select("div.math"))
    assert theirs == [bare(re.search(r"(?s)\\\[(.*)\\\]", text)[1]) for text in displayed]


@pytest.mark.parametrize("name", [name for name in contents.chapters() if name != "guide/own_data"])
def test_the_code_on_a_page_runs_when_pasted_in_order(name, tmp_path):
    """The tutorial, which mixes Python and commands, has a test of its own."""
    page = parsed(HTML / f"{name}.html")
    blocks = [block.get_text() for block in page.select(".cell_input pre")]
    assert not blocks or 'pip install "' in page.get_text()
    (tmp_path / "pasted.py").write_text("\n".join(blocks), "utf-8")
    done = subprocess.run([sys.executable, "pasted.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]


@pytest.mark.parametrize("name", contents.chapters())
def test_a_downloaded_notebook_reads_in_jupyter(name):
    cells = downloaded_cells(name)
    outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", ()))
    texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
    prose = "\n".join([*texts, *(data.get("text/markdown", "") for data in outputs)])
    assert "```{" not in prose
    prose = re.sub(r"(?s)```.*?```|\$\$.*?\$\$|\$.*?\$", "", prose)
    assert not re.findall(r"\{[\w:]+\}`|:::|\]\((?!http)|(?m:^\(.*\)=$)", prose)
    assert f"eesp {eesp.__version__}" in prose and "pip install" in prose


def test_the_index_lists_the_figures_tables_and_results_that_the_papers_are_known_to_have():
    links = parsed(HTML / "papers.html").select("article a")
    found = {urldefrag(link["href"])[1] for link in links}

    def numbers(prefix):
        return {int(name.removeprefix(prefix)) for name in found if name.startswith(prefix)}

    assert numbers("orujov-figure") == set(range(1, 6))
    assert numbers("orujov-table") == set(range(1, 11))
    # Only those that the summary of Raykov and Little mentions.
    assert numbers("scaffold-figure") == {1, 3, 4, 5}
    assert numbers("scaffold-table") == {1, 2, 3, 5, 8, 9}
    assert {"orujov-remark-4-6", "orujov-algorithm-1", "orujov-algorithm-2"} <= found
