"""The explorer page and a notebook's drawing, in Chromium."""

from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect

from graphrec import sample
from tests.chromium import chromium_page, save_picture
from tests.conftest import only_embedded
from tests.serving import served
from tests.tables import table

MARKUP = "</script><img src=x onerror=alert(1)> & 'co'"
pytestmark = only_embedded


@contextmanager
def explorer(*arguments):
    with served(*arguments) as client, chromium_page(str(client.base_url)) as page:
        page.goto(str(client.base_url))
        yield page
        assert page.refused == page.errors == []


def find(page, text):
    page.get_by_label("Find a user").fill(text)
    page.keyboard.press("Enter")


def drawn(page):
    """Each edge as source, label and target."""
    return page.evaluate(
        "paths.drawing.edges().map(e => [e.source().data('name'), e.data('label'), e.target().data('name')])"
    )


def test_from_a_search_to_the_paths_and_a_changed_list(graph):
    sample.install(graph)
    with explorer() as page:
        left, right = (page.locator(f"#{side} li span") for side in ("left", "right"))
        expect(page.locator("#starts li")).to_have_count(12)
        find(page, "ann")
        expect(page.locator("#subject li")).to_have_count(len(graph.history("Ann")))
        expect(left).to_have_text(graph.recommend("Ann")["title"].tolist())
        page.get_by_label("The right model").select_option("item-knn")
        expect(right).to_have_text(graph.recommend("Ann", model="item-knn")["title"].tolist())

        page.locator("#left").get_by_text("Red Horizon").click()
        expect(page.locator("#verdict")).to_contain_text("predictability: score 1.94 from 4 paths")
        save_picture(page, "explorer")

        page.locator("#left").get_by_text("The Long Noon").click()
        expect(page.locator("#why h2")).to_have_text("Why The Long Noon")
        assert drawn(page) == [
            ["Bob", "s=1 t=-1", "Ann"],
            ["Cy", "s=-1 t=6", "Bob"],
            ["Cy", "rated 2", "The Long Noon"],
        ]

        before = right.all_text_contents()
        page.locator("#rate").get_by_role("button", name="5").click()
        expect(page.locator("#subject li").first).to_have_text("The Long Noon5")
        assert (
            "The Long Noon" not in left.all_text_contents() and right.all_text_contents() != before
        )
        page.locator("#subject li").first.click()
        page.get_by_role("button", name="Remove").click()
        expect(right).to_have_text(before)

        page.get_by_label("Filter the lists").fill("genres=Crime")
        page.keyboard.press("Enter")
        expect(left).to_have_text(graph.recommend("Ann", where="genres=Crime")["title"].tolist())
        page.go_back()
        page.locator("#why h2 a").click()
        expect(page.locator("#why h2")).to_have_text("What it speaks for")
        assert {source for source, _, _ in drawn(page)} == {
            page.locator("#subject h1").inner_text()
        }


def test_a_token_a_newcomer_and_text_that_looks_like_markup(graph):
    graph.load(table("u1: a, b; u2: a, b, c"), items=pd.DataFrame({"id": ["b"], "title": [MARKUP]}))
    graph.build("user-knn")
    with explorer("--token", "sesame") as page:
        page.get_by_label("needs its token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#welcome")).to_be_visible()
        find(page, "<b>Newcomer")
        expect(page.locator("#subject h1")).to_have_text("<b>Newcomer")
        page.get_by_role("button", name="Add to history").click()
        expect(page.locator("#why h2")).to_have_text(f"Why {MARKUP}")
        assert ["u1", "has", MARKUP] in drawn(page)
        assert page.locator("img").count() == 0


@pytest.mark.parametrize("spec", ["item-knn:similarity=jaccard", "bias"])
def test_an_explanation_draws_itself_in_a_notebook(graph, spec):
    items = pd.DataFrame({"id": ["b"], "title": [MARKUP]})
    graph.load(table("u1: a=5; u2: a=4, b=2"), items=items)
    graph.build(spec)
    with chromium_page("about:") as page:
        page.set_content(graph.explain("u1", "b")._repr_html_())
        expect(page.frame_locator("iframe").locator("canvas").first).to_be_visible()
        names = page.frames[1].evaluate("paths._cyreg.cy.nodes().map(node => node.data('name'))")
        assert names == ["u1", "everyone" if spec == "bias" else "a", MARKUP]
        assert page.refused == page.errors == []
