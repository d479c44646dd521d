"""The explorer page and a notebook's drawing, in Chromium."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from graphrec import sample
from tests.chromium import chromium_page, save_picture
from tests.conftest import only_embedded
from tests.serving import served
from tests.tables import table

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)> & 'co'"


@contextmanager
def explorer(*arguments, at=""):
    with served(*arguments) as client, chromium_page(str(client.base_url)) as page:
        page.server = client.process
        page.goto(f"{client.base_url}#{at}")
        yield page
        assert page.refused == page.errors == []


def find(page, text):
    page.get_by_label("Find a user").fill(text)
    page.keyboard.press("Enter")


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def click(page, button):
    settled(page)
    page.get_by_role("button", name=button, exact=True).click()
    settled(page)


def drawn(page):
    """Each edge as source, label and target."""
    return page.evaluate(
        "paths.drawing.edges().map(e => [e.source().data('name'), e.data('label'), e.target().data('name')])"
    )


def test_from_a_search_to_the_paths_and_a_changed_list(graph):
    sample.install(graph)
    with explorer() as page:
        left, right = (
            page.locator(f"#{side} li:not(.heading ~ li) span") for side in ("left", "right")
        )
        expect(page.locator("#starts li")).to_have_count(12)
        expect(page.locator("#data")).to_contain_text("118 ratings")
        expect(page.locator("#models tr").first).to_contain_text("predictability (default)")
        find(page, "ann")
        expect(page.locator("#subject li")).to_have_count(len(graph.history("Ann")))
        expect(left).to_have_text(graph.recommend("Ann")["title"].tolist())
        page.get_by_label("The right model").select_option("item-knn")
        expect(right).to_have_text(graph.recommend("Ann", model="item-knn")["title"].tolist())

        page.locator("#left").get_by_text("Red Horizon").first.click()
        expect(page.locator("#verdict")).to_contain_text("predictability: score 1.94 from 4 paths")
        save_picture(page, "explorer")

        page.locator("#left").locator(".heading ~ li").get_by_text("The Long Noon").click()
        expect(page.locator("#why h2")).to_have_text("Why The Long Noon")
        assert drawn(page) == [
            ["Bob", "s=1 t=-1", "Ann"],
            ["Cy", "s=-1 t=6", "Bob"],
            ["Cy", "rated 2", "The Long Noon"],
        ]

        before = right.all_text_contents()
        page.locator("#rate").get_by_role("button", name="5").click()
        expect(page.locator("#subject li a").first).to_have_text("The Long Noon5")
        assert (
            "The Long Noon" not in left.all_text_contents() and right.all_text_contents() != before
        )
        click(page, "Remove")
        expect(right).to_have_text(before)

        page.get_by_label("Filter the lists").fill("genres=Crime")
        page.keyboard.press("Enter")
        expect(left).to_have_text(graph.recommend("Ann", where="genres=Crime")["title"].tolist())
        page.get_by_label("Filter the lists").fill("")
        expect(left).to_have_text(graph.recommend("Ann")["title"].tolist())
        page.get_by_label("Filter the lists").fill("genres=Crme")
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text("Did you mean Crime? Choose from: Crime, ")
        page.go_back()
        page.locator("#why h2 a").click()
        expect(page.locator("#why h2")).to_have_text("What goes with it")
        assert {source for source, _, _ in drawn(page)} == {
            page.locator("#subject h1").inner_text()
        }


@only_embedded
def test_a_token_a_newcomer_and_text_that_looks_like_markup(graph):
    graph.load(table("u1: a, b; u2: a, b, c"), items=pd.DataFrame({"id": ["b"], "title": [MARKUP]}))
    graph.build("user-knn")
    with explorer("--token", "sesame") as page:
        for token, problem in (
            ("wrong", "not this server's"),
            ("“sesame”", "curly"),
            ("sesame", ""),
        ):
            page.get_by_label("needs its token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("#problem")).to_contain_text(problem)
        expect(page.locator("#welcome")).to_be_visible()
        find(page, "<b>Newcomer")
        expect(page.locator("#subject h1")).to_have_text("<b>Newcomer")
        click(page, "Add to history")
        page.locator("#left li").first.click()
        expect(page.locator("#why h2")).to_have_text(f"Why {MARKUP}")
        assert ["u1", "has", MARKUP] in drawn(page)
        assert page.locator("img").count() == 0


def test_terms_add_up_and_a_second_click_corrects_the_first(graph):
    rows = [(user, f"film {n}", 3 + n % 5 / 2) for user in ("u1", "u2") for n in range(70)]
    rows += [("u2", "best", 5), ("u2", "dud", 0.5)]
    graph.load(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    graph.build("item-knn:similarity=jaccard,keep=all")
    graph.build("popular", "bias")
    with explorer(at="user=u1") as page:
        expect(page.get_by_label("The left model")).to_have_value("popular")
        page.get_by_label("The left model").select_option("item-knn")
        expect(page.locator("#why tbody tr").last).to_contain_text("20 smaller terms")
        score = graph.recommend("u1", model="item-knn")["score"][0]
        for part in ("tbody", "tfoot"):
            figures = page.locator(f"#why {part} td:first-child").all_inner_texts()
            assert sum(map(float, figures)) == pytest.approx(score, rel=0.01)
        click(page, "Show all")
        expect(page.locator("#why tbody tr")).to_have_count(70)

        click(page, "3")
        page.locator("#rate button").evaluate_all("all => [all[7], all[6]].map(one => one.click())")
        settled(page)
        expect(page.locator("#rate [aria-pressed=true]")).to_have_text("3.5")
        ratings = graph.history("u1").set_index("item")["rating"]
        assert ratings["best"] == 3.5 and "dud" not in ratings


def test_search_finds_the_known_films_first_and_forgives_a_slip(graph):
    titles = [f"Star Wars {n}" for n in range(8)]
    titles += ["Star Wars: The Famous One", "WALL·E (2008)", "1984 (1956)", "Godfather, The (1972)"]
    ids = [f"1984{n or ''}" for n in range(len(titles))]
    graph.load(
        table("u1: 19848, 19849; u2: 19848"), items=pd.DataFrame({"id": ids, "title": titles})
    )
    graph.build("popular")
    with explorer() as page:
        box, found = page.get_by_label("Find a user"), page.locator("#found li span")
        box.fill("star wars")
        expect(found).to_have_text([titles[8], *titles[:5], "More results", "star wars"])
        page.get_by_text("More results").click()
        expect(found).to_have_text([titles[8], *titles[:8], "star wars"])
        for text, expected in (("wall-e", [titles[9]]), ("1984", [titles[10], titles[0]])):
            box.fill(text)
            expect(found).to_have_text([*expected, text])
        find(page, "Godfater")
        expect(page.locator("#subject h1")).to_have_text(titles[11])


def test_a_shops_timeline_evidence_slots_and_basket(graph):
    graph.load(sample.ORDERS, items=sample.PRODUCTS)
    graph.build()
    graph.build("popular")
    graph.set_slot("email", model="popular", include_seen=True, deny="honey")
    ratings = graph.ratings()
    user = ratings.users[np.argmax(ratings.user_counts)]
    events = graph.history(user, events=True)
    with explorer(at=f"user={user}") as page:
        expect(page.locator("#subject li a")).to_have_count(len(events))
        day = pd.Timestamp(events["timestamp"][0], unit="s").date()
        headings = page.locator("#subject .heading")
        expect(headings).to_have_count(events["order"].nunique())
        expect(headings.first).to_have_text(f"{day}, order {events['order'][0]}")
        parts = [text.split(maxsplit=1) for text in page.locator("#kinds li").all_inner_texts()]
        assert {kind for _, kind in parts} == {"Items in their history", "What everyone chooses"}
        best = graph.recommend(user).iloc[0]
        assert sum(float(part) for part, _ in parts) == pytest.approx(best["score"], rel=0.01)
        save_picture(page, "shop")

        page.get_by_label("The slot").select_option("email")
        expect(page.get_by_label("The left model")).to_have_value("popular")
        emailed = graph.recommend(user, slot="email")["title"].tolist()
        expect(page.locator("#left li span")).to_have_text(emailed)
        page.go_back()
        expect(page.locator("#why h2")).to_have_text(f"Why {best['title']}")

        page.locator("#why h2 a").click()
        page.locator("#why").get_by_text("Add to basket").first.click()
        second = graph.recommend(basket=[best["item"]]).iloc[0]
        expect(page.locator("#subject li span")).to_have_text([best["title"], second["title"]])
        together = graph.recommend(basket=[best["item"], second["item"]])
        expect(page.locator("#left li span")).to_have_text(together["title"].tolist())
        page.locator("#subject li a").first.click()
        expect(page.locator("#subject h1")).to_have_text(second["title"])


def test_purchases_are_added_and_removed_one_at_a_time(graph):
    graph.load(table("u1: a=1; u2: a=1, b=2").rename(columns={"rating": "quantity"}))
    graph.build("item-knn")

    def bought():
        return graph.ratings().to_frame().query("user == 'u1' and item == 'b'")["rating"].sum()

    with explorer(at="user=u1") as page:
        expect(page.locator("#why h2")).to_have_text("Why b")
        page.get_by_role("button", name="Add to history").dblclick(delay=150)
        expect(page.get_by_role("button", name="Add one more")).to_be_visible()
        settled(page)
        assert bought() == 1
        for button, count in [*[("Add one more", n) for n in (2, 3)], ("Remove one", 2)]:
            click(page, button)
            assert bought() == count


@only_embedded
def test_keyboard_a_narrow_screen_and_a_stopped_server(graph):
    sample.install(graph)
    with explorer(at="user=Ann") as page:
        expect(page.locator("#why h2")).to_contain_text("Why")
        for _ in range(6):
            page.keyboard.press("Tab")
        for key in ("ArrowDown", "Enter"):
            page.keyboard.press(key)
        second = graph.recommend("Ann")["title"][1]
        expect(page.locator("#why h2")).to_have_text(f"Why {second}")
        expect(page.locator("#left a:focus")).to_contain_text(second)
        for key in ("Tab",) * 4 + ("Enter",):
            page.keyboard.press(key)
        expect(page.locator("#rate [aria-pressed=true]")).to_be_focused()

        page.set_viewport_size({"width": 390, "height": 700})
        page.locator("#left li").first.click()
        expect(page.locator("#why h2")).not_to_have_text(f"Why {second}")
        expect(page.locator("#why h2")).to_be_in_viewport()
        assert page.locator("#left").bounding_box()["width"] > 350
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        box = "paths.drawing.elements().renderedBoundingBox()"
        assert page.evaluate(f"{box}.x1 >= 0 && {box}.x2 <= paths.clientWidth")
        assert not page.evaluate("paths.drawing.userPanningEnabled()")

        page.server.terminate()
        page.server.wait()
        click(page, "4")
        expect(page.locator("#problem")).to_contain_text("The server does not answer")
        expect(page.get_by_role("button", name="Try again")).to_be_in_viewport()


@only_embedded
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
