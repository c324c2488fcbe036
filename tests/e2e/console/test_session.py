"""A tab hands nothing of value to a program that takes the server's port."""

import http.server
import json
import threading
import urllib.parse

from selenium.webdriver import Keys

from harness.api import Client, Server
from harness.user import wait_until


class Successor(http.server.ThreadingHTTPServer):
    """Refuses every token, and names the instance of a real server as its own."""

    def __init__(self, url, real):
        self.tokens = tokens = set()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                tokens.add(self.headers.get("Authorization", "").removeprefix("Bearer "))
                error = {"error": {"code": "unauthorized", "cause": "no", "fix": "none"}}
                is_instance = self.path == "/instance"
                self.send_response(200 if is_instance else 401)
                self.end_headers()
                self.wfile.write(json.dumps(real.nobody("GET", "/instance") if is_instance
                                            else error).encode())

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", urllib.parse.urlsplit(url).port), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


def test_the_next_program_at_the_port_gets_no_token_that_works(user, page):
    user.start("echo ready; read", "--name", "box")
    url, stored = page.server["url"], page.server["approver_token"]
    page.driver.get(url.replace("127.0.0.1", "localhost") + f"/#token={stored}")
    page.find("#feed-state", "Live")
    assert page.driver.current_url.startswith(url)
    # This is what a reload would let that program's own page read.
    kept, = page.js("return Object.values(sessionStorage)")
    assert Client(url, kept)("GET", "/v1/server")["role"] == "approver"

    elsewhere = Server(user)
    page.process.kill()
    page.process.wait()

    def take_port():
        try:
            return Successor(url, elsewhere)
        except OSError:
            return None

    successor = wait_until(take_port, "the port")
    page.find("#sign-in-problem", "does not know that token")
    assert kept in successor.tokens
    page.find("#token").send_keys(stored, Keys.ENTER)
    wait_until(lambda: page.js("return document.body.textContent.includes('unauthorized')"), "it")
    successor.shutdown()
    successor.server_close()

    page.serve(url.removeprefix("http://"))
    tokens = successor.tokens | set(page.js("return Object.values(sessionStorage)"))
    assert len(tokens - {""}) == 2
    for token in tokens:
        for address in url, elsewhere.url:
            Client(address, token)("GET", "/v1/server", error="unauthorized",
                                   headers={"Host": url.removeprefix("http://")})
