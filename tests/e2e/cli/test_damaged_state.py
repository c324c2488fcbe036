"""Files of the state directory reach the disk, and a damaged one is remade or named."""

import json
import re

import pytest

from harness.images import Image, add_image, busybox, run_in, tar
from harness.mcp import Client, question
from harness.microvm import MICROVM, provide_kernel
from harness.servers import routes_to

DAMAGE = {"empty": lambda whole: b"", "zeros": lambda whole: bytes(len(whole)),
          "cut": lambda whole: whole[:len(whole) // 2]}
POLICY = 'version = 1\n[limits]\npids = 500\n'
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    tools = [{"name": name, "inputSchema": {}} for name in ("add", "echo")]
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {"tools": tools}}),
          flush=True)
"""


@pytest.fixture(params=DAMAGE)
def damage(request):
    return lambda path: path.write_bytes(DAMAGE[request.param](path.read_bytes()))


@pytest.fixture
def fetch(user, serve):
    """Makes a request through the gateway, and gives what the run said."""
    server = serve("api.test", lambda handler, request: handler.reply("reached"))
    flags = [*user.policy("version = 1\n" + routes_to(server)), "--allow", "api.test"]

    def run():
        result = user.sh("curl -sS https://api.test/", *flags)
        assert result.stdout == "reached"
        return result.stderr

    return run


def findings(user, status=0):
    """What the doctor says of the state directory's damaged files."""
    found = json.loads(user.redoubt("doctor", "--json", status=status).stdout)
    damaged = [finding for finding in found if "damaged" in finding["detail"]
               and finding["state"] != "ok"]
    assert ("state files" in [finding["name"] for finding in found]) == (not damaged)
    return damaged


def reported(user, path, status=0):
    """The doctor names this file and no other. Gives its remedy."""
    finding, = findings(user, status)
    assert str(path) in finding["detail"] and finding["effect"]
    return finding["fix"]


def synced(user, *arguments):
    """The paths within the state directory that a command syncs, in order."""
    log = user.home / "syncs"
    user.host("strace", "-fy", "--seccomp-bpf", "-o", log, "-e", "trace=fsync,fdatasync,syncfs",
              user.program, *arguments)
    paths = re.findall(rf"<{user.state}/?([^>]*)>", log.read_text())
    return [re.sub(r"\.redoubt-\d+", "DRAFT", path) for path in paths
            if not path.startswith(("sandboxes", "projects"))]


def test_keys_reach_the_disk_on_the_first_start_and_a_warm_one_syncs_nothing(root):
    # Only root's strace can see a supervisor's descriptors.
    first = synced(root, "run", "--rm", "true")
    assert first.count("authority/DRAFT") == 3 and first.count("DRAFT") == 1
    assert {"authority", ""} <= set(first)
    assert synced(root, "run", "--rm", "true") == []


@pytest.mark.parametrize("command, expected", [
    ("trust --yes", ["trusted/DRAFT", "trusted", ""]),
    ("serve --token ci", ["", "tokens.v1/DRAFT", "tokens.v1"]),
    ("prune --journal-age 1d", ["DRAFT", ""])])
def test_a_setting_reaches_the_disk_with_its_name(user, command, expected):
    user.write("redoubt.toml", POLICY)
    assert synced(user, *command.split()) == expected


def test_a_revocation_and_an_images_name_reach_the_disk(user):
    user.redoubt("serve", "--token", "ci")
    assert synced(user, "serve", "--revoke", "ci") == ["tokens.v1"]
    archive = user.write(user.home / "tree.tar", tar(*busybox()))
    assert "images/DRAFT images" in " ".join(synced(user, "image", "import", archive, "box"))


@pytest.mark.parametrize("name", ["key.pem", "redoubt.pem", "hashed-name"])
def test_a_damaged_authority_is_made_anew(user, fetch, damage, name):
    assert "damaged" not in fetch()
    damage(user.state / "authority" / name)
    assert "start any sandbox" in reported(user, user.state / "authority")
    assert "was damaged, so a new one was made" in fetch()
    assert "damaged" not in fetch() and not findings(user)


def test_a_whole_authority_is_kept_whatever_its_checksum(user, fetch):
    fetch()
    key = (user.state / "authority/key.pem").read_bytes()
    (user.state / "authority/checksum").unlink()
    assert "damaged" not in fetch()
    assert (user.state / "authority/key.pem").read_bytes() == key


def test_runs_that_start_together_agree_on_one_new_authority(user):
    user.sh("true")
    (user.state / "authority/key.pem").write_bytes(b"")
    runs = [user.spawn(user.program, "run", "cat", "/etc/ssl/certs/redoubt.pem") for _ in range(4)]
    said = [run.communicate(timeout=120) for run in runs]
    assert {out for out, _ in said} == {(user.state / "authority/redoubt.pem").read_text()}
    assert sum("was damaged" in err for _, err in said) == 1


def test_a_damaged_bundle_is_rewritten(user, fetch, damage):
    fetch()
    bundle, = user.state.glob("authority/roots-*/ca-certificates.crt")
    damage(bundle)
    reported(user, bundle)
    assert "rewrote 1 damaged" in fetch() and not findings(user)


def test_every_root_is_compared_after_a_restart(user):
    user.sh("true")
    policy, = user.state.glob("authority/roots-*/chromium/policies/managed/*")
    whole = policy.read_bytes()
    policy.write_bytes(b"")
    stamp, = user.state.glob("authority/roots-*.checked")
    stamp.write_text("another boot\n" + stamp.read_text().partition("\n")[2])
    assert "rewrote 1 damaged" in user.sh("true").stderr and policy.read_bytes() == whole


def test_a_damaged_journal_key_stops_runs_and_no_apply(user, damage):
    user.sh("echo work >file", "--name", "box")
    key = user.state / "journal-key.v1"
    damage(key)
    assert "remove it" in reported(user, key, status=1)
    assert f"{key} is damaged" in user.sh("true", status=125).stderr
    assert "+work" in user.redoubt("diff", "box").stdout
    key.unlink()
    user.redoubt("apply", "box")
    user.sh("cat file")


def test_a_damaged_head_affects_its_own_journal(user, damage):
    user.sh("true")
    head, = user.state.glob("heads/*")
    damage(head)
    reported(user, head)
    assert "head" in user.redoubt("log", head.stem, "--verify", status=1).stderr
    user.sh("true")
    user.redoubt("log", "--verify")


def test_a_damaged_outbox_sends_its_journal_again(user, serve, ceiling):
    bodies = []
    server = serve("localhost", lambda handler, request: (bodies.append(request.body),
                                                          handler.reply("{}")), tls=False)
    ceiling(f'[journal]\notlp_endpoint = "http://127.0.0.1:{server.server_port}"\n')
    user.sh("true", "--name", "box")
    bodies.clear()
    user.redoubt("log", "--send")
    assert not bodies
    mark, = user.state.glob("outbox/*")
    mark.write_bytes(bytes(20))
    assert reported(user, mark) == "redoubt log --send"
    assert f"{mark} was damaged" in user.redoubt("log", "--send").stderr
    assert b"sandbox.start" in bodies[0] and not findings(user)


def test_a_damaged_trust_record_affects_its_own_project(user, damage):
    user.write("redoubt.toml", POLICY)
    user.redoubt("trust", "--yes")
    record, = user.state.glob("trusted/*")
    damage(record)
    assert "redoubt trust" in reported(user, record)
    assert f"{record} is damaged" in user.sh("true", status=125).stderr
    user.sh("true", cwd=user.mkdir(user.home / "other"))
    user.redoubt("trust", "--yes")
    user.sh("true")


def test_a_damaged_token_affects_no_other(user, damage):
    other = user.redoubt("serve", "--token", "other").stdout
    user.redoubt("serve", "--token", "ci")
    damage(user.state / "tokens.v1/ci")
    fix = reported(user, user.state / "tokens.v1/ci")
    assert fix in user.redoubt("serve", "--token", "ci", status=1).stderr
    assert user.redoubt("serve", "--token", "other").stdout == other
    user.host_sh(fix)
    user.redoubt("serve", "--token", "ci")


def test_damaged_retention_limits_stop_no_run(user, damage):
    user.redoubt("prune", "--journal-age", "1d")
    damage(user.state / "retention.json")
    fix = reported(user, user.state / "retention.json")
    user.sh("true")
    user.host_sh(fix.partition(": ")[2])
    assert not findings(user)


def test_damaged_image_names_make_prune_delete_no_image(user, damage):
    add_image(user, Image(tar(*busybox())))
    names = user.state / "images/names.json"
    damage(names)
    assert "delete that file" in reported(user, names)
    assert str(names) in user.redoubt("run", "--image", "box", "true", status=125).stderr
    user.sh("true")
    user.redoubt("prune", status=None)
    assert list(user.state.glob("images/*/image.json"))


def test_a_damaged_image_record_affects_its_own_image(user, damage):
    add_image(user, Image(tar(*busybox("sbin"))), "broken")
    record, = user.state.glob("images/*/image.json")
    add_image(user, Image(tar(*busybox())))
    damage(record)
    fix = reported(user, record)
    assert fix in user.redoubt("run", "--image", "broken", "true", status=125).stderr
    assert run_in(user, "echo fine") == "fine\n"
    user.host_sh(fix.partition(": ")[2])
    assert not findings(user)


def test_a_damaged_pin_withholds_its_tool_until_it_is_approved(user, damage):
    user.write("server.py", MCP_SERVER)
    client = Client.of(user, "wrap", "--", "python3", "server.py")
    client.request("initialize")
    assert list(client.tools()) == ["add", "echo"]
    pin, = [path for path in user.state.glob("mcp-pins.v1/*/*") if '"add"' in path.read_text()]
    damage(pin)
    assert "approve" in reported(user, pin)
    assert list(client.tools()) == ["echo"]
    assert f"{pin} is damaged" in client.log.read_text()
    user.redoubt("approve", question(user)["id"])
    client.take(method="notifications/tools/list_changed")
    assert list(client.tools()) == ["add", "echo"] and not findings(user)


def test_a_damaged_boot_file_is_made_anew(user, top):
    provide_kernel(top)
    assert "damaged" not in user.sh("true", *MICROVM).stderr
    kernel, = user.state.glob("microvm.v1/kernel-*")
    kernel.write_bytes(b"")
    reported(user, kernel)
    assert f"{kernel} was damaged" in user.sh("true", *MICROVM).stderr
    assert not findings(user)
