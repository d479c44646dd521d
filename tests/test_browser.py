"""The real Neo4j Browser, in Chromium, draws the path behind a prediction."""

import pytest
from playwright.sync_api import expect

import graphrec
from graphrec import sample
from graphrec.operations import printed_queries
from tests.chromium import chromium_page, save_picture


@pytest.mark.neo4j
def test_browser_shows_why(own_server):
    with graphrec.connect(own_server.uri, auth=own_server.auth) as graph:
        graph.drop_all()
        sample.install(graph)
        why = graph.cypher("why", item="iron-creek")

    origin = f"http://127.0.0.1:{own_server.http_port}/"
    with chromium_page(origin, 1200, 620) as page:
        page.goto(f"{origin}browser/?dbms=bolt://neo4j@127.0.0.1:{own_server.bolt_port}")
        page.get_by_test_id("password").fill(own_server.auth[1])
        page.get_by_test_id("connect").click()
        expect(page.get_by_text("You are connected").first).to_be_visible(timeout=60_000)

        def paste(text):
            page.locator("#monaco-main-editor").click()
            page.evaluate("text => navigator.clipboard.writeText(text)", text)
            page.keyboard.press("Control+V")
            page.keyboard.press("Control+Enter")
            expect(page.locator("#monaco-main-editor")).not_to_contain_text(text[-6:])

        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        paste(printed_queries.browser_style())
        paste(":config autoComplete: false")
        paste(":clear")
        paste(why)
        drawing = page.locator("svg.neod3viz").first
        expect(drawing.locator("g.node")).to_have_count(5, timeout=60_000)
        expect(drawing.locator("g.relationship")).to_have_count(4)
        page.wait_for_timeout(2000)  # For the layout to settle, as captions are cut to fit.
        save_picture(page, "browser")
        captions = drawing.locator("g.relationship text").all_text_contents()
        names = ["".join(node.split()) for node in drawing.locator("g.node").all_text_contents()]
    assert sorted(names) == ["Ann", "Bob", "Cy", "Dee", "IronCreek"]
    assert {"s=1.0 t=-1.0", "s=-1.0 t=6.0", "rated 5.0"} <= set(captions)
