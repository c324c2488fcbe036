"""A tab hands nothing of value to a program that takes the server's port."""

import hmac
import http.server
import json
import threading
import urllib.parse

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
    assert Client(url, kept)("GET", "/v1/server") == Client(url, stored)("GET", "/v1/server")

    elsewhere = Server(user, "--host", "127.0.0.1")
    page.process.kill()
    page.process.wait()

    def take_port():
        try:
            return Successor(url, elsewhere)
        except OSError:
            return None

    successor = wait_until(take_port, "the port")
    page.find("#session-ended", "open the new link")
    assert successor.tokens == {kept}
    assert not page.all("input") and not page.js("return sessionStorage.length")
    # An old link with a stored token is opened all the same.
    page.driver.get(f"{url}/#token={stored}")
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


def test_a_session_is_only_for_a_host_and_port_that_reach_this_server(user):
    server = Server(user, "--host", "proxy.test", "--host", "127.0.0.1:9", "--host", "[::1]:9")
    instance = server.nobody("GET", "/instance")["instance"]

    def sign(key, text):
        return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()

    good = [server.url, "https://proxy.test", f"http://proxy.test:{server.port}",
            "http://127.0.0.1:9", "http://[::1]:9"]
    bad = ["https://proxy.test:9", "http://proxy.test:9", "http://127.0.0.1:10", "http://127.0.0.1",
           "https://localhost:9", f"http://localhost:{server.port}"]
    for origin in good + bad:
        key = sign(server.run.token, origin)
        client = Client(server.url, "rdbt_session_" + sign(key, instance))
        client("GET", "/v1/server", headers={"Host": origin.split("//")[1]},
               error=None if origin in good else "unauthorized")
