"""The page, in Chromium."""

import re
from pathlib import Path

import requests
from lessons import DONATION, EVACUATE, EVACUATION
from playwright.sync_api import expect
from samples import as_jsonl, posts, write_jsonl

from tidings.config.settings import load_settings
from tidings.workers.web.server import serving

MARKUP = (
    '<img src=x onerror="document.title=1"><script>document.title=1</script> \N{SCHOOL} school closed </p>'
)


def send(process, *records):
    process.stdin.write(as_jsonl(records))
    process.stdin.flush()


def view(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def test_watch_events_arrive_filter_add_a_type_and_see_its_first_event(page, served_run):
    process, address = served_run("-")
    cards = page.locator("article.event")
    page.goto(address)
    expect(page.get_by_text("No events yet")).to_be_visible()

    send(process, {"text": "Acme donated masks in Milan", "url": "https://example.org/1"})
    expect(cards.locator("mark")).to_have_text(["Acme", "donated", "masks"])
    expect(cards.get_by_role("link", name="Open the post")).to_have_attribute("href", "https://example.org/1")
    send(process, {"text": MARKUP, "author": "<b>Orla</b>", "url": "javascript:document.title=1"})
    expect(cards).to_have_count(2)
    expect(cards.first.locator(".post")).to_have_text(MARKUP)
    expect(cards.first.locator("mark.subject")).to_have_text("school")
    expect(cards.first).to_contain_text("<b>Orla</b>")
    expect(page.locator("main :is(img, script, b, [href^=javascript])")).to_have_count(0)

    page.get_by_label("Place").fill("Italy")
    page.keyboard.press("Enter")
    expect(cards).to_have_count(1)
    expect(page).to_have_url(f"{address}?place=Italy")
    page.reload()
    expect(cards).to_contain_text(["Lombardy, Italy"])
    page.get_by_label("Place").fill("Georgia")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("could be several places")

    view(page, "Types")
    page.get_by_label("Predicate").select_option("CLOSE")
    page.get_by_label("Subject").select_option("COMPANY")
    expect(page.get_by_role("img", name=re.compile("^COMPANY CLOSE shares .*SCHOOL CLOSE"))).to_be_visible()
    page.get_by_role("button", name="Switch on").click()
    page.get_by_role("link", name="Watch its events").click()
    expect(page.get_by_text("No events match this filter")).to_be_visible()
    send(process, {"text": "Acme closed today"})
    expect(cards.locator(".type")).to_have_text(["COMPANY CLOSE"])

    page.get_by_role("button", name="Pause").click()
    send(process, {"text": "Acme closed again"})
    expect(page.get_by_role("button", name="Show the latest")).to_be_visible()
    expect(cards).to_have_count(1)
    page.get_by_role("button", name="Resume").click()
    expect(cards).to_have_count(2)

    process.kill()
    expect(page.get_by_text("The connection to Tidings is lost")).to_be_visible()
    expect(cards).to_have_count(2)


def test_every_view_on_a_phone_behind_a_token(page, cli, serve):
    long_word = {"text": f"school closed {'x' * 300}", "created_at": "2020-03-17"}
    cli("run", write_jsonl("posts.jsonl", [*posts(48), long_word, {"text": "Acme closed"}]))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(serve("posts.jsonl", serve_token="a-token-for-these-tests"))
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server")
    page.get_by_label("Token").fill("a-token-for-these-tests")
    page.keyboard.press("Enter")

    page.get_by_role("link", name="Next").click()
    expect(page.locator("article.event")).to_have_count(9)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(Path(download.value.path()).read_bytes().splitlines()) == 50
    for name, shown in [
        ("Feed", "xxxx"),
        ("Trends", "49 events of 2 types"),
        ("Stories", "Reports of one happening"),
        ("Alerts", "No alerts yet"),
        ("Health", "Every part answers"),
        ("Teach", "A new concept"),
        ("Types", "2 on."),
    ]:
        view(page, name)
        expect(page.get_by_role("main")).to_contain_text(shown)
        assert page.locator("html").evaluate("root => root.scrollWidth") == 360

    page.get_by_role("switch", name="SCHOOL CLOSE").uncheck()
    expect(page.get_by_role("main")).to_contain_text("1 on.")
    view(page, "Try")
    page.get_by_label("Text", exact=True).fill("Acme closed")
    page.get_by_role("button", name="Find events").click()
    page.get_by_role("link", name="switch it on").click()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("group", name="Preview").locator(".post")).to_have_text(["Acme closed"])


def test_the_samples_alert_and_stories_arrive(page, real_cli):
    with serving(load_settings(serve_port=0)) as address:
        page.goto(f"{address}?view=alerts")
        expect(page.get_by_text("No alerts yet")).to_be_visible()
        with requests.get(f"{address}api/stream?pattern=*+SHORTAGE+*", stream=True) as stream:
            real_cli("run")
            assert b"event: alert" in stream.iter_lines(chunk_size=None)
        expect(page.locator("article.alert").first).to_contain_text("SHORTAGE")
        page.get_by_role("link", name="See these events").first.click()
        expect(page.locator("article.event").first).to_contain_text("SHORTAGE")
        page.get_by_role("button", name="Clear").click()
        view(page, "Stories")
        largest = real_cli("stories", "--json", "--limit", "1").records[0]
        page.get_by_role("link", name="Read all").first.click()
        expect(page.locator("article.event")).to_have_count(largest["posts"])


def test_teach_a_concept_and_correct_events(page, real_cli):
    """On the shipped model, since the keyword one cannot be taught."""
    real_cli("run", write_jsonl("posts.jsonl", [{"text": DONATION}, {"text": EVACUATION}]))
    with serving(load_settings(serve_port=0), ["posts.jsonl"]) as address:
        page.goto(f"{address}?pattern=*+DONATE+*")
        card = page.locator("article.event").first
        card.get_by_role("button", name="Wrong").click()
        expect(card.get_by_role("button", name="Wrong", pressed=True)).to_be_visible()
        page.reload()
        expect(card.get_by_role("button", name="Wrong", pressed=True)).to_be_visible()
        card.get_by_role("button", name="Fix").click()
        dialog = page.get_by_role("dialog")
        dialog.locator("select[name=object]").select_option("SUPPLIES")
        dialog.get_by_label("Words for the object").fill("gloves")
        dialog.get_by_role("button", name="Save").click()
        expect(dialog.get_by_role("alert")).to_contain_text("does not hold the words")
        dialog.get_by_label("Words for the object").fill("million masks")
        dialog.get_by_role("button", name="Save").click()
        expect(card).to_contain_text(re.compile("Fixed to .*DONATE SUPPLIES"))
        (stored,) = real_cli("corrections", "list", "--json").records
        assert stored["fixed"]["object"]["text"] == "million masks"

        view(page, "Teach")
        expect(page.get_by_role("table")).to_contain_text("0 right, 1 wrong")
        page.get_by_label("Name", exact=True).fill("evacuate")
        page.get_by_label("examples").fill("\n".join(EVACUATE[4::2]))
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_role("group", name="Preview")).to_contain_text(EVACUATION)
        assert not real_cli("concepts", "list", "--taught", "--json").records
        page.get_by_role("button", name="Teach").click()
        expect(page.get_by_text("EVACUATE is taught")).to_be_visible()
        real_cli("run", "posts.jsonl", "--again")
        page.get_by_role("link", name="Watch its events").click()
        expect(card.locator("mark.predicate")).to_have_text("evacuated")
        view(page, "Teach")
        page.get_by_role("button", name="Remove EVACUATE").click()
        expect(page.get_by_text("None yet")).to_be_visible()
        assert "EVACUATE" not in real_cli("types", "list").out
