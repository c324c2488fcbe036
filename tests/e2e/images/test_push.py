"""`image push` and `image export`, checked with Debian's skopeo and docker-registry."""

import json
import tarfile

from harness.images import (Image, add_image, busybox, file, listed_images, run_in, store_is_empty,
                            tar)
from harness.registry import REPOSITORY, Registry, TokenService, basic

LOGIN = "me:made-up p&ssword"
BASE = tar(*busybox(), file("owned", "", 0o4750, uid=70, gid=71))


def skopeo(user, *arguments):
    return user.host("skopeo", "--insecure-policy", *arguments,
                     env={"REGISTRY_AUTH_FILE": str(user.home / ".docker/config.json")}).stdout


def save_snapshot(user, base):
    run_in(user, "echo made > made; rm /bin/awk", "--name", "kept", "--no-workspace", image=base)
    user.redoubt("snapshot", "kept", "saved")
    user.redoubt("discard", "kept")
    return listed_images(user)[0]["digest"]


def test_a_push_sends_only_what_the_registry_lacks(user, servers, serve, authority):
    service = TokenService(user.top, LOGIN)
    tokens = serve("localhost", service)
    registry = Registry(user, servers, tokens)
    registry.push(Image(BASE, Env=["A=b"], Cmd=["sh"]), "latest")
    login = user.write(user.home / ".docker/config.json",
                       json.dumps({"auths": {"localhost:5000": {"auth": basic(LOGIN)}}}))
    trust = ["--ca-file", authority.certificate]
    user.redoubt("image", "pull", registry.name, *trust)
    saved = save_snapshot(user, registry.name)

    other = "localhost:5000/team/other:1"
    for name, sent in ((registry.name + ":2", 1), (registry.name + ":3", 0), (other, 1)):
        pushed = user.redoubt("image", "push", "saved", name, *trust)
        assert f"sent {sent} of 2 layers" in pushed.stderr
    assert any("other%3Apull%2Cpush" in request.path and REPOSITORY.replace("/", "%2F")
               in request.path for request in tokens.requests)
    skopeo(user, "copy", "--src-tls-verify=false", "docker://" + other, "oci:layout:1")
    facts = json.loads(skopeo(user, "inspect", "oci:layout:1"))
    assert facts["Digest"] == pushed.stdout.strip() and facts["Env"] == ["A=b"]

    user.redoubt("image", "remove", "saved", registry.name)
    assert store_is_empty(user)
    user.redoubt("image", "pull", other, *trust)
    assert listed_images(user)[0]["digest"] == saved
    assert run_in(user, "test ! -e /bin/awk; cat made", "--no-workspace", image=other) == "made\n"
    login.unlink()
    assert "a push without a login" in user.redoubt("image", "push", other, other, *trust,
                                                    status=1).stderr


def test_a_login_does_not_go_where_an_upload_is_sent(user, serve):
    storage = serve("localhost", lambda handler, _: handler.reply(status=201), tls=False)

    def respond(handler, request):
        if request.headers["Authorization"] != "Basic " + basic(LOGIN):
            return handler.reply(status=401, headers={"WWW-Authenticate": "Basic"})
        handler.reply(status={"HEAD": 404, "POST": 202, "PUT": 201}[request.method],
                      headers={"Location": f"http://localhost:{storage.server_port}/up?id=1"})

    host = f"localhost:{serve('localhost', respond, tls=False).server_port}"
    user.write(user.home / ".docker/config.json",
               json.dumps({"auths": {host: {"auth": basic(LOGIN)}}}))
    image = Image(tar(file("a")))
    add_image(user, image)
    user.redoubt("image", "push", "box", host + "/box")
    assert [request.body for request in storage.requests] == [
        image.blobs[image.parts[0]["digest"]], image.config]
    assert not any(request.headers["Authorization"] for request in storage.requests)


def test_an_export_is_read_as_oci_and_as_dockers_archive(user):
    add_image(user, BASE)
    save_snapshot(user, "box")
    user.redoubt("image", "export", "saved", "out.tar")
    piped = user.redoubt("image", "export", "saved", "-", text=False).stdout
    assert piped == (user.project / "out.tar").read_bytes()
    # Each of these conversions checks the digests, and the history against the layers.
    skopeo(user, "copy", "oci-archive:out.tar", "docker-archive:from-oci.tar:a:1")
    skopeo(user, "copy", "docker-archive:out.tar:saved:latest", "oci-archive:from-docker.tar:1")
    for source in ("from-oci.tar", "from-docker.tar"):
        user.redoubt("image", "import", source, "again")
        assert run_in(user, "test ! -e /bin/awk; cat made", "--no-workspace", "--rm",
                      image="again") == "made\n"
    with tarfile.open(user.project / "out.tar") as archive:
        listed, = json.load(archive.extractfile("manifest.json"))
        owned = tarfile.open(fileobj=archive.extractfile(listed["Layers"][0])).getmember("owned")
    assert (owned.uid, owned.gid, owned.mode) == (70, 71, 0o4750)
    assert "can write to" in user.redoubt("image", "export", "saved", "no/out", status=2).stderr
