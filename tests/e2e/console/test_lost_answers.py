"""No key or click answers another question than was meant, and none is dropped in silence."""

import datetime
import signal
import time

from selenium.webdriver import Keys

from harness.asking import open_questions, queued
from harness.user import wait_until

OPEN = ".question:not(.ended)"
PAUSE = 0.7  # longer than the page wants things to be still
FOCUSED = "return document.activeElement.closest('.question')?.querySelector('h3').textContent"
# Has the next answer wait until `release()`.
HOLD_ANSWER = """const own = fetch;
    window.fetch = (url, options) => options.method !== "POST" ? own(url, options) :
        new Promise((go) => { window.fetch = own; window.release = go; })
            .then(() => own(url, options))"""


def ask(user, server, page, items, *flags):
    """Starts a sandbox with a DELETE of each item waiting, in that order."""
    run = queued(user, [server], "while read -r item; do call -X DELETE https://api.test/$item & "
                 "done; wait", "--allow", "api.test", *flags)
    for item in items:
        print(item, file=run.stdin, flush=True)
        page.find(OPEN, f"api.test/{item}")
    return run


def id_of(user, item):
    return next(one["id"] for one in open_questions(user) if one["summary"].endswith(f"/{item}"))


def still_open(user):
    return "".join(sorted(one["summary"][-1] for one in open_questions(user)))


def test_the_rest_of_a_reason_answers_no_other_question(user, serve, page):
    server = serve()
    page.open()
    ask(user, server, page, "a")
    ask(user, server, page, "bc")
    page.find(f"{OPEN} .about", "bash, in project")
    page.press("q", "j", "n", "wait for the ")
    user.redoubt("deny", id_of(user, "b"))
    page.find(".question.ended")
    time.sleep(2.6)  # by when an ended card would have gone
    page.press("queue to drain", Keys.ENTER)
    time.sleep(PAUSE)
    assert still_open(user) == "ac"
    page.find("#hint", "was not sent. This question has ended")
    page.find("#answered li", "Your reason was not sent")

    # It has gone before the first key; and a word that is meant for another window.
    page.press("not the queue again", Keys.ENTER, "question", Keys.ENTER)
    page.find("#hint", "Nothing was sent")
    assert still_open(user) == "ac"


def test_keys_go_on_from_the_answered_question_while_cards_move(user, serve, page):
    server = serve()
    page.resize(1400, 1600)
    page.open()
    ask(user, server, page, "abcd")
    page.press("q", "j")
    time.sleep(PAUSE)
    page.js(HOLD_ANSWER)
    page.press("y", Keys.ENTER)
    page.find(f"{OPEN} .status", "Sending: Allow once")
    page.press("n", Keys.ENTER)
    page.find("#hint", "“Deny” was not sent. Sending: Allow once")
    page.js("release()")
    page.find("#answered li", "api.test/b")
    page.press("j")
    assert page.js(FOCUSED) == "DELETE api.test/c"

    # Enter in the very moment that the card moves up.
    time.sleep(PAUSE)
    page.press("y")
    page.js("""new MutationObserver((_, observer) => {
        observer.disconnect();
        document.querySelectorAll(".question")[1].querySelector("button.primary").click();
        window.told = document.querySelector("#hint").textContent;
        document.activeElement.dispatchEvent(
            new KeyboardEvent("keydown", {key: "Enter", bubbles: true}));
    }).observe(arguments[0], {childList: true})""", page.find("#questions"))
    user.redoubt("deny", id_of(user, "a"))
    page.find("#answered li", "api.test/c")
    assert "did not count" in page.js("return told")
    page.press("k")
    page.find("#hint", "no question above")
    assert [request.path for request in server.requests] == ["/b", "/c"]
    assert still_open(user) == "d"


def test_a_rule_is_shown_before_it_is_saved_and_never_lost_in_silence(user, serve, page):
    policy = user.home / ".config/redoubt/policy.toml"
    page.open()
    run = queued(user, [serve()], "call https://api.test/a; read; call https://api.test/b")
    page.click(f"{OPEN} button", "Always, for reading only")
    page.find("#confirm", f"every sandbox of the project {user.project}")
    user.redoubt("deny", id_of(user, "a"))
    page.find("#confirm .notice", "the rule cannot be saved")
    assert page.all("#confirm-yes:disabled") and not policy.exists()
    time.sleep(2.6)  # so that the time when the card goes is not the time of the answer
    page.click("#confirm-no")
    page.mouse({"x": 5, "y": 5}, "Moved")
    page.find("#answered li", "No rule was saved")
    assert page.texts("#answered strong") == ["Answered elsewhere: denied"]
    ended = datetime.datetime.fromisoformat(user.journal("approval")[0]["time"])
    assert page.texts("#answered time") == [ended.astimezone().strftime("%H:%M:%S")]

    print(file=run.stdin, flush=True)
    page.ready(f"{OPEN} button", "reading")
    page.press("q")
    time.sleep(PAUSE)
    page.press("g", Keys.ENTER)
    shown = page.find("#confirm pre", 'methods = ["GET", "HEAD"]').text
    page.click("#confirm-yes")
    page.find(".status, #answered li", "Allowed always, for reading only")
    assert policy.read_text().endswith(shown + "\n")


def test_a_suspended_sandboxs_question_waits_and_delays_no_other(user, serve, page):
    server = serve()
    page.open()
    run = ask(user, server, page, "a", "--name", "asleep")
    ask(user, server, page, "b")
    first, second = id_of(user, "a"), id_of(user, "b")
    run.send_signal(signal.SIGSTOP)
    page.find(f"{OPEN} .status", "suspended")
    assert "asleep is suspended" in user.redoubt("approve", first, status=1).stderr
    listed = user.redoubt("approvals")
    assert f"{first} waits in asleep" in listed.stderr and "does not answer" not in listed.stderr
    user.redoubt("deny", second)

    page.driver.refresh()
    page.find(f"{OPEN} .status", "suspended")
    run.send_signal(signal.SIGCONT)
    page.gone(f"{OPEN} .status", "suspended")
    assert not server.requests
    page.click(f"{OPEN} button", "Allow once")
    assert wait_until(lambda: server.requests)[0].path == "/a"
