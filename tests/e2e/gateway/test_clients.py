"""Real clients, with no settings of their own, against real servers."""

import base64
import hashlib
import json
import os
import shutil
import zipfile

import pytest

from harness.git_host import GitHost
from harness.namespaces import replace_system_file
from harness.servers import routes_to
from harness.services import network, start_service

URL = "https://web.test/page"
JAVA = f"""
import java.net.URI;
import java.net.http.*;
class Get {{
  public static void main(String[] unused) throws Exception {{
    var request = HttpRequest.newBuilder(URI.create("{URL}")).build();
    var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    System.out.print(reply.version() == HttpClient.Version.HTTP_2 ? reply.body() : "HTTP/1");
  }}
}}"""
GO = f"""package main
import ("io"; "net/http"; "os")
func main() {{
  reply, err := http.Get("{URL}")
  if err != nil || reply.ProtoMajor != 2 {{ panic(err) }}
  io.Copy(os.Stdout, reply.Body)
}}"""
CLIENTS = {
    "curl": f"curl -sS {URL}",
    "wget": f"wget -qO- {URL}",
    "node": f"node -e 'fetch(\"{URL}\").then(r => r.text()).then(t => process.stdout.write(t))'",
    "urllib": f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{URL}\").read())'",
    "requests": f"python3 -c 'import requests; print(requests.get(\"{URL}\").text)'",
    "java": "java Get.java",
    "go": "go run get.go",
    "chromium": "chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-sync "
                f"--disable-background-networking --disable-component-update --dump-dom {URL}.html",
}


@pytest.fixture
def web(user, authority, nginx):
    for name in ("page", "page.html"):
        user.write(nginx.root / name, "the page")
    return [*user.policy(network(authority, web_test_443=8443)), "--allow", "web.test"]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.long
def test_a_client_trusts_the_gateway_and_gets_its_page(user, web, client):
    user.write("Get.java", JAVA)
    user.write("get.go", GO)
    assert "the page" in user.sh(CLIENTS[client], *web, timeout=400).stdout


@pytest.mark.long
def test_an_unpacked_jdk_with_roots_of_its_own_trusts_the_gateway(user, web):
    home = os.path.dirname(os.path.dirname(os.path.realpath("/usr/bin/java")))
    jdk = user.project / "jdk"
    shutil.copytree(home, jdk, ignore=shutil.ignore_patterns("jmods", "*.zip", "docs", "man"),
                    ignore_dangling_symlinks=True)
    user.write("Get.java", JAVA)
    result = user.sh("jdk/bin/java Get.java; unset JAVA_TOOL_OPTIONS; ! jdk/bin/java Get.java",
                     *web)
    # By the gateway's account, since Java's client does not always name the handshake.
    assert result.stdout == "the page" and "the TLS handshake failed" in result.stderr


def test_a_certifi_with_roots_of_its_own_trusts_the_gateway(user, web, authority):
    user.write("own/certifi/__init__.py", 'from .core import where\n__version__ = "own"')
    user.write("own/certifi/core.py", "def where(): return 'own.pem'")
    user.write("own.pem", authority.certificate.read_text())
    user.write("get.py", f"""
import ssl, sys, urllib.request
sys.path.insert(2 if len(sys.argv) == 1 else 0, "own")
import certifi
context = ssl.create_default_context(cafile=certifi.where())
print(certifi.__version__, urllib.request.urlopen("{URL}", context=context).read().decode())""")
    result = user.sh("python3 -S get.py; ! python3 -S get.py unhooked &&"
                     "! python3 -Sc 'import certifi'",
                     *web)
    assert result.stdout == "own the page\n" and "CERTIFICATE_VERIFY_FAILED" in result.stderr
    assert "No module named 'certifi'" in result.stderr


@pytest.mark.parametrize("host", ["web.test", "a" * 60 + ".example.test"])
def test_certificates_pass_the_strictest_checks_and_only_inside(user, host):
    user.sh(f"""
        openssl s_client -connect {host}:443 </dev/null | openssl x509 > leaf.pem
        openssl verify -x509_strict -purpose sslserver -verify_hostname {host} leaf.pem
        openssl verify -x509_strict -check_ss_sig /etc/ssl/certs/redoubt.pem
        gnutls-cli {host} </dev/null
        test "$(grep -c BEGIN /etc/ssl/certs/ca-certificates.crt)" -gt 50
        ! grep -r PRIVATE.KEY /etc/ssl/certs/*.{{pem,crt,0}}
        """, "--allow", host)
    user.redoubt("apply")
    user.host("openssl", "verify", "leaf.pem", status=2)


@pytest.mark.long
def test_git_clones_and_pushes_100_megabytes(user, serve):
    forge = GitHost(user)
    repository = forge.create("site.git")
    policy = routes_to(serve("git.test", forge)) + """
        [[network.rule]]
        host = "git.test"
        irreversible = "allow"
        """
    result = user.sh("""
        git clone -q https://git.test/site.git; cd site; cat README
        git config core.compression 0
        head -c 100000000 /dev/urandom > large; git add large; git commit -qm large
        git push -q; git rev-parse HEAD
        """, *user.policy(policy), "--rm", timeout=400)
    pushed = user.host("git", "rev-parse", "main", cwd=repository).stdout
    assert result.stdout == "served\n" + pushed
    assert max(record["bytes_sent"] for record in user.journal("net.response")) > 100_000_000


def test_npm_installs_a_scoped_package_and_its_profile_cannot_publish(user, serve):
    host = "registry.npmjs.org"
    user.write(user.home / "package/package.json", '{"name": "@acme/tool", "version": "1.0.0"}')
    user.write(user.home / "package/index.js", "console.log('the tool')")
    archive = user.host("tar", "cz", "package", cwd=user.home, text=False).stdout
    listing = {"name": "@acme/tool", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {
        "name": "@acme/tool", "version": "1.0.0", "dist": {
            "tarball": f"https://{host}/@acme/tool/-/tool-1.0.0.tgz",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()}}}}
    pages = {"/@acme%2Ftool": json.dumps(listing), "/@acme/tool/-/tool-1.0.0.tgz": archive}
    server = serve(host, lambda handler, request: handler.reply(pages.get(request.path, "{}")))
    user.write("package.json", '{"name": "app", "version": "1.0.0"}')

    result = user.sh(f"""npm install @acme/tool >&2; node -e 'require("@acme/tool")'
                         ! npm publish --//{host}/:_authToken=made-up >&2""",
                     *user.policy(routes_to(server)), "--profile", "npm")
    assert result.stdout == "the tool\n" and f"no rule for {host} allows PUT /app" in result.stderr
    assert "PUT" not in {request.method for request in server.requests}


def test_pip_installs_with_its_profile(user, serve):
    name = "tool-1.0-py3-none-any.whl"
    with zipfile.ZipFile(user.top / name, "w") as wheel:
        wheel.writestr("tool.py", "print('the tool')")
        wheel.writestr("tool-1.0.dist-info/METADATA",
                       "Metadata-Version: 2.1\nName: tool\nVersion: 1.0")
        wheel.writestr("tool-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tool-1.0.dist-info/RECORD", "")
    index = serve("pypi.org", lambda handler, _: handler.reply(
        f'<a href="https://files.pythonhosted.org/packages/aa/{name}">{name}</a>',
        headers={"Content-Type": "text/html"}))
    files = serve("files.pythonhosted.org",
                  lambda handler, _: handler.reply((user.top / name).read_bytes()))
    result = user.sh("python3 -m pip -q install --target site tool; python3 site/tool.py",
                     *user.policy(routes_to(index, files)), "--profile", "pypi")
    assert result.stdout == "the tool\n"


def test_go_fetches_a_module_with_its_profile(user, serve):
    manifest = "module example.test/Tool\n"
    with zipfile.ZipFile(user.top / "module.zip", "w") as module:
        module.writestr("example.test/Tool@v1.0.0/go.mod", manifest)
    pages = {"info": '{"Version": "v1.0.0"}', "mod": manifest,
             "zip": (user.top / "module.zip").read_bytes()}
    server = serve("proxy.golang.org",
                   lambda handler, request: handler.reply(pages[request.path.rpartition(".")[2]]))
    user.sh("GONOSUMDB=example.test go mod download example.test/Tool@v1.0.0",
            *user.policy(routes_to(server)), "--profile", "go")
    assert len(server.requests) == 3


def tunnel(user, authority, host, port, to):
    return user.policy(network(authority, **{f"{host}_{port}": to}) +
                       f'[[network.rule]]\nhost = "{host}:{port}"\ninspect = false')


@pytest.fixture
def account(user):
    """sshd and PostgreSQL want the user to have a name."""
    replace_system_file("/etc/passwd", f"root:x:0:0::/:/bin/sh\n"
                                       f"tester:*:{user.uid}:{user.uid}::{user.home}:/bin/sh\n")


def test_ssh_logs_in_through_a_tunnel(user, authority, account, servers):
    place = user.mkdir(user.home / "sshd")
    user.host_sh("for key in host user; do ssh-keygen -qt ed25519 -N '' -f $key; done", cwd=place)
    start_service(user, 2222, servers / "usr/sbin/sshd", "-De", "-f", "/dev/null",
                  "-h", place / "host", "-o", "ListenAddress=127.0.0.1:2222", "-o", "PidFile=none",
                  "-o", f"AuthorizedKeysFile={place}/user.pub", "-o", "StrictModes=no")
    script = (f"echo piped | ssh -i {place}/user -o StrictHostKeyChecking=accept-new "
              "tester@shell.test tr a-z A-Z")
    key = ["--read", place / "user"]
    granted = tunnel(user, authority, "shell.test", 22, 2222)
    assert user.sh(script, *key, *granted).stdout == "PIPED\n"
    user.sh(script, *key, *user.policy(network(authority, shell_test_22=2222)), status=255)


def test_psql_reaches_the_hosts_database_on_its_own_localhost(user, authority, account, servers):
    programs = max(servers.glob("usr/lib/postgresql/*/bin"))
    data = user.home / "database"
    user.host(f"{programs}/initdb", "--no-sync", "--auth=trust", data)
    server = start_service(user, 6543, f"{programs}/postgres", "-D", data, "-p", "6543", "-k", "")
    result = user.sh("""for try in {1..600}; do pg_isready -qh localhost && break; sleep 0.1; done
                        psql -h localhost -Atc 'select 6 * 7' postgres""",
                     *tunnel(user, authority, "localhost", 5432, 6543))
    server.terminate()
    server.wait(60)
    assert result.stdout == "42\n"
