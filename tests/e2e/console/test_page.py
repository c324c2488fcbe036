"""What holds of the whole page: text stays text, nothing is loaded, and keys reach everything."""

import shlex
import unicodedata

from selenium.webdriver import Keys

from harness.asking import queued

MARKUP = "<img src=x id=planted><b>bold"
HOSTILE = MARKUP + "\x1b[2J\u202egnp.exe\u200b"
SPELLED = MARKUP + r"\x1b[2J\u{202e}gnp.exe\u{200b}"


def test_a_sandboxs_text_stays_text_under_a_strict_policy(user, serve, page):
    elsewhere = serve(tls=False)
    queued(user, [serve()], f"""text={shlex.quote(HOSTILE)}; echo "$text" > "$text"$'\\xff'
        call -X DELETE -d "$text" https://api.test/""", "--allow", "api.test")

    def stays_text(selector, text):
        page.find(selector, text)
        everything = page.js("return document.documentElement.outerHTML")
        assert not {character for character in everything if character not in "\n\t"
                    and unicodedata.category(character) in ("Cc", "Cf", "Co")}
        assert not page.js("return document.querySelector('#planted, b')")

    page.open()
    stays_text(".question pre", SPELLED)
    assert page.texts(".question .escape") == [r"\x1b", r"\u{202e}", r"\u{200b}"]
    stays_text("#records .commands", MARKUP)
    page.click("#records .commands", "curl -sS")
    stays_text("#record-fields", SPELLED)
    page.press("3")
    stays_text(".file .path", SPELLED + r"\xff")
    stays_text(".file .added", MARKUP)
    page.click(".file button", "Apply")
    page.find("#changes-report", "Applied 1 file")
    assert user.read(HOSTILE + "\udcff") == HOSTILE + "\n"

    loaded = page.js("return performance.getEntriesByType('resource').map(({name}) => name)")
    assert loaded and all(name.startswith(page.server["url"] + "/") for name in loaded)
    assert page.complaints() == []

    # Were a later change to make markup of text, the browser would refuse it.
    address = f"http://127.0.0.1:{elsewhere.server_port}/"
    page.js("""window.refused = new Set();
        addEventListener("securitypolicyviolation",
            (event) => refused.add(event.effectiveDirective));
        const add = (tag, fields) =>
            document.body.append(Object.assign(document.createElement(tag), fields));
        try { document.body.innerHTML = "<b>bold"; } catch {}
        const script = document.createElement("script");
        script.append("window.ran = true");
        document.body.append(script);
        add("style", {textContent: "body { display: none }"});
        add("img", {src: arguments[0]});
        add("iframe", {src: arguments[0]});
        fetch(arguments[0]).catch(() => {});
        return new Promise((resolve) => setInterval(() => refused.size >= 5 && resolve(), 20))""",
            address)
    assert set(page.js("return [...refused]")) >= {
        "require-trusted-types-for", "style-src-elem", "img-src", "frame-src", "connect-src"}
    assert not page.js("return window.ran") and not elsewhere.requests and page.complaints()
    page.driver.get(address)
    assert elsewhere.requests


def test_the_page_wants_a_token_and_keeps_it_out_of_the_address(user, page):
    user.sh("true", "--name", "mine")
    page.driver.get(page.server["url"])
    page.find("#token").send_keys("made-up", Keys.ENTER)
    page.find("#sign-in-problem", "does not know that token")
    assert not page.all("#console")

    page.find("#token").send_keys(page.server["token"], Keys.ENTER)
    page.find("#connection", "Connected as default")
    page.find("#no-sandbox", "No sandboxes yet")

    page.open()
    page.find("#sandbox-name", "mine")
    assert page.server["approver_token"] not in page.driver.current_url
    assert not page.driver.get_cookies() and page.js("return localStorage.length") == 0
    page.driver.refresh()
    page.find("#sandbox-name", "mine")
    page.driver.get(page.server["url"] + "/#sandbox=nowhere")
    page.find("#no-sandbox", "No such sandbox")


def test_a_search_finds_a_sandbox_that_is_too_old_for_the_list(user, page):
    user.redoubt("run", "echo", "Needle")
    user.redoubt("run", "true")
    latest = max(user.state.glob("journals/*"), key=lambda path: path.stat().st_mtime_ns)
    for number in range(25):
        user.write(latest.with_stem(f"{number:0{len(latest.stem)}x}"), latest.read_bytes())
    page.open()
    page.find("#older-sandboxes")
    assert not page.all("#sandbox-list a", "echo")
    page.press("s", "needle", Keys.ENTER)
    page.find("#sandbox-facts", "echo Needle")
    assert len(page.all("#sandbox-list a")) == 1


def test_keys_reach_everything_in_any_theme_and_width(user, page):
    user.sh("echo a > first; echo b > second", "--name", "older")
    user.sh("true")
    user.start("echo ready; read", "--name", "newer")
    page.open()
    page.find("#sandbox-name", "newer")
    assert page.texts("#sandbox-list h2") == ["Running", "Kept", "Ended"]
    page.press("?")
    page.find("#help", "Allow once")
    page.press("]", Keys.ESCAPE, "]")
    page.find("#sandbox-name", "older")
    page.press("s", "NEW", Keys.ENTER)
    page.find("#sandbox-name", "newer")
    page.driver.back()
    page.find("#sandbox-name", "older")

    page.press("2", Keys.ARROW_RIGHT)
    assert page.has_focus("#changes-tab[aria-selected=true]")
    page.ready('[aria-label="Apply second"]')
    page.press("j", "j", Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)
    page.find("#changes-report", "Applied 1 file")
    assert [path.name for path in user.project.iterdir()] == ["second"]

    nodes = page.devtools("Accessibility.getFullAXTree")["nodes"]
    named = [(node["role"]["value"], node["name"]["value"]) for node in nodes
             if not node["ignored"] and "name" in node]
    assert {"main", "navigation", "complementary", "tab", "tabpanel"} <= dict(named).keys()
    assert all(name for role, name in named if role in ("button", "link", "searchbox", "tab"))

    def is_dark():
        colour = page.js("return getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.devtools("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": "dark"}])
    assert is_dark()
    page.press("t")
    page.driver.refresh()
    page.find("#theme", "light")
    assert not is_dark()

    page.resize(360, 700)
    for button, pane in (("Sandboxes", "sandboxes"), ("Approvals", "approvals"), ("Activity", "")):
        page.click("#panes button", button)
        assert [shown.get_attribute("id") for shown in page.all("#console > *")] == [pane]
        assert page.js("return document.documentElement.scrollWidth") == 360
