"""Debian's docker-registry on the test's own loopback, with a token service for it."""

import base64
import http.client
import json
import ssl
import subprocess
import time
import urllib.parse

from .images import OCI, digest
from .services import start_service

PORT = 5000
REPOSITORY = "team/box"


def basic(login):
    return base64.b64encode(login.encode()).decode()


class TokenService:
    """The `respond` of a WebServer. Without a `login`, anybody gets a token."""

    def __init__(self, directory, login=None):
        self.login = login
        self.key, self.certificate = directory / "token.key", directory / "token.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                        "/CN=tokens", "-keyout", self.key, "-out", self.certificate],
                       check=True, capture_output=True, umask=0o022)

    def issue(self, service, *scopes):
        def encode(content):
            return base64.urlsafe_b64encode(content).rstrip(b"=")
        access = [{"type": kind, "name": name, "actions": actions.split(",")}
                  for kind, name, actions in (scope.split(":") for scope in scopes)]
        chain = ["".join(self.certificate.read_text().splitlines()[1:-1])]
        signed = b".".join(encode(json.dumps(part).encode()) for part in (
            {"alg": "RS256", "x5c": chain},
            {"iss": "tokens", "aud": service, "exp": int(time.time()) + 3600,
             "access": access}))
        signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", self.key],
                                            input=signed)
        return (signed + b"." + encode(signature)).decode()

    def __call__(self, handler, request):
        form = request.body.decode() or request.path.partition("?")[2]
        asked = dict(urllib.parse.parse_qsl(form))
        if self.login and request.headers["Authorization"] != "Basic " + basic(self.login) \
                and asked.get("refresh_token") != self.login:
            return handler.reply(status=401)
        field = "access_token" if request.method == "POST" else "token"
        scopes = " ".join(urllib.parse.parse_qs(form)["scope"]).split()
        handler.reply(json.dumps({field: self.issue(asked["service"], *scopes)}))


class Registry:
    """With `tokens`, a WebServer of a TokenService, it has TLS and wants tokens."""

    def __init__(self, user, servers, tokens=None):
        self.name, self.tokens = f"localhost:{PORT}/{REPOSITORY}", tokens
        self.storage = user.mkdir(user.top / "registry")
        settings = {"version": "0.1", "http": {"addr": f"127.0.0.1:{PORT}"},
                    "storage": {"filesystem": {"rootdirectory": str(self.storage)}}}
        self.headers = {}
        if tokens:
            certificate, key = tokens.authority.issue("localhost")
            settings["http"]["tls"] = {"certificate": str(certificate), "key": str(key)}
            settings["auth"] = {"token": {
                "realm": f"https://localhost:{tokens.server_port}/token", "service": "a registry",
                "issuer": "tokens", "rootcertbundle": str(tokens.respond.certificate)}}
            token = tokens.respond.issue("a registry", f"repository:{REPOSITORY}:pull,push")
            self.headers = {"Authorization": "Bearer " + token}
        start_service(user, PORT, servers / "usr/bin/docker-registry", "serve",
                      user.write(self.storage / "settings.yml", json.dumps(settings)))

    def send(self, method, path, body=b"", kind="application/octet-stream"):
        if self.tokens:
            context = ssl.create_default_context(cafile=self.tokens.authority.certificate)
            connection = http.client.HTTPSConnection("localhost", PORT, context=context)
        else:
            connection = http.client.HTTPConnection("localhost", PORT)
        connection.request(method, path, body, self.headers | {"Content-Type": kind})
        reply = connection.getresponse()
        assert reply.status // 100 == 2, reply.read()
        connection.close()
        return reply

    def put_manifest(self, tag, content):
        self.send("PUT", f"/v2/{REPOSITORY}/manifests/{tag}", content,
                  json.loads(content)["mediaType"])

    def push(self, image, tag=None, as_docker=False):
        for name, content in image.blobs.items():
            place = self.send("POST", f"/v2/{REPOSITORY}/blobs/uploads/").headers["Location"]
            self.send("PUT", f"{place}&digest={name}", content)
        manifest = image.manifest.decode()
        for oci, docker in {"manifest.v1+json": "distribution.manifest.v2+json",
                            "config.v1+json": "container.image.v1+json",
                            "layer.v1.tar+gzip": "image.rootfs.diff.tar.gzip"}.items():
            if as_docker:
                manifest = manifest.replace(OCI + oci, "application/vnd.docker." + docker)
        self.put_manifest(tag or digest(image.manifest), manifest.encode())

    def stored(self, name):
        """The file in which it keeps a blob."""
        return self.storage / f"docker/registry/v2/blobs/sha256/{name[7:9]}/{name[7:]}/data"
