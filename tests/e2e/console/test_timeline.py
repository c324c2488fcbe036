"""The journal and the hosts, as the console shows them."""

import json

from selenium.webdriver import Keys

from harness.live import Box
from harness.servers import routes_to

ROWS = "#records [role=option]"


def test_the_heading_shows_the_tokens_that_the_run_has_used(user, serve, page):
    server = serve(respond=lambda handler, _: handler.reply(
        '{"choices": [], "usage": {"prompt_tokens": 1200, "completion_tokens": 34}}'))
    box = Box.create(user, *user.policy(routes_to(server)), "--allow", "POST api.test",
                     "--tokens", "2M")
    page.open()
    page.find("#sandbox-facts dd", "0 of 2,000,000")
    box.sh("curl -s --json {} https://api.test/v1/chat/completions")
    page.find("#sandbox-facts dd", "1,234 of 2,000,000")


def test_the_timeline_is_live_filters_and_outlasts_the_server(user, serve, page):
    box = Box.create(user, *user.policy(routes_to(serve())), "--allow", "GET api.test",
                     "--approvals", "deny", "--name", "box")
    page.open()
    page.find("#feed-state", "Live")
    box.sh("curl -s https://api.test/fine; curl -s https://other.test/ || true")
    page.find(f"{ROWS}.refused", "other.test")
    page.click("#kinds button", "Commands")
    assert set(page.texts(f"{ROWS} .label")) == {"exec"}
    page.press("f")
    page.click("#no-records button", "Clear the filters")
    page.press("/", "FINE get")
    page.find("#record-count", "1 matching record")
    assert page.texts("mark") == ["GET", "fine"]
    page.press(Keys.ENTER, Keys.ENTER)
    page.find("#record-fields dd", "/fine")
    page.press(Keys.ESCAPE, "2")
    assert not page.all("#record")

    page.find("#hosts-tab", "1 refused")
    refused, contacted = page.texts("#hosts table")
    assert "other.test" in refused and "api.test" in contacted and "api.test" not in refused
    page.click("#hosts button", "other.test")
    assert (rows := page.texts(ROWS)) and all("other.test" in row for row in rows)

    page.press("/", Keys.BACKSPACE)
    page.process.kill()
    page.process.wait()
    page.find("#connection", "Reconnecting")
    box.exec("echo", "meanwhile")
    page.serve(page.server["url"].removeprefix("http://"))
    page.find("#session-ended", "This session has ended")
    place = page.driver.current_url
    page.open()
    assert page.driver.current_url == place
    page.click("#stop")
    page.click("#confirm-yes")
    page.find("#sandbox-state", "kept")
    page.find(f"{ROWS} .label", "end")
    shown = page.texts(f"{ROWS} .text")
    logged = user.redoubt("log", "box").stdout.splitlines()
    assert len(shown) == len(logged) and all(map(str.endswith, logged, shown))
    assert any("echo meanwhile" in text for text in shown)

    page.click("#discard")
    page.click("#confirm-yes")
    page.find("#sandbox-state", "ended")


def test_a_hundred_thousand_records_need_few_elements(user, page):
    user.redoubt("run", "true")
    # Starting that many programs would take minutes, so one real record is repeated.
    records = user.journal()
    model, = user.journal("exec")
    journal, = (user.state / "journals").iterdir()
    hidden = sum(record["type"] == "checkpoint" for record in records)
    last = 100_000 + hidden
    line = json.dumps(model | {"seq": "@", "argv": ["true", "step-@."]}, separators=(",", ":"))
    line = line.replace('"@"', "@") + "\n"
    with journal.open("a") as file:
        file.writelines(line.replace("@", str(seq)) for seq in range(len(records) + 1, last + 1))

    def shows(text):
        row = page.find(ROWS, text)
        assert page.js("return document.querySelectorAll('#records *').length") < 400
        return row

    page.open()
    page.find("#record-count", "100,000 records")
    row = shows(f"step-{last}.")
    assert row.get_attribute("aria-posinset") == row.get_attribute("aria-setsize") == "100000"
    page.js("const list = arguments[0]; list.scrollTop = list.scrollHeight / 2",
            page.find("#records"))
    shows("step-50010.")
    page.press("1", Keys.HOME)
    assert shows("start").get_attribute("id") == page.find("#records").get_attribute(
        "aria-activedescendant")
    page.click("#latest")
    shows(f"step-{last}.")

    page.press("/", "step-7777")
    page.find("#record-count", "11 matching records")
    page.press(Keys.ENTER, "k", Keys.ENTER)
    page.find("#record-fields dd", "true step-77778.")
    page.press("/", Keys.BACKSPACE)
    page.find("#record-count", "100,000 records")
    shows("step-77780.")
