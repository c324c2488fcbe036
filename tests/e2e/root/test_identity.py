"""Who root of a sandbox is, what it may do, and what stays out of its reach."""

import json
import subprocess

from harness.api import Server
from harness.images import file, run_in
from harness.namespaces import replace_system_file
from harness.root import add_small_system, give_account, give_range
from harness.selftest import names, selftest

CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP",
                "NET_BIND_SERVICE"]
MASK = "00000000000005fb"
FORBIDDEN = {
    "mount": "mkdir -p place; busybox mount -t tmpfs none place",
    "unmount": "busybox umount -l /proc/sys",
    "namespace": "busybox unshare -U true",
    "chroot": "busybox chroot / true",
    "device": "busybox mknod null c 1 3",
    "interface": "busybox ip link set lo down",
    "route": "busybox ip address add 127.9.9.9/32 dev lo",
    "setting": "echo 80 >/proc/sys/net/ipv4/ip_unprivileged_port_start",
    "host name": "busybox hostname other",
    "init's memory": "head -c 0 </proc/1/mem",
    "init's settings": "echo 500 >/proc/1/oom_score_adj",
    "init's descriptors": "readlink /proc/1/fd/3",
}


def test_root_of_a_sandbox_is_never_the_hosts(either):
    started = either.redoubt("run", "--image", "box", "--root", "--name", "a", "sh", "-euc", """
        id; echo $HOME $USER; cat ~/.profile
        grep '^Cap\\|^NoNewPrivs\\|^Seccomp:' /proc/self/status
        cp /bin/busybox /id; chmod 6755 /id; su dev -c '/id grep ^Uid /proc/self/status' || true
        cp /id ~/id; chmod 4755 ~/id; touch /db; chown db:staff /db; stat -c %U:%G /db""")
    lines = started.stdout.splitlines()
    assert lines[:3] == ["uid=0(root) gid=0(root) groups=0(root)", "/root root", "# the image's"]
    assert dict(line.split(":\t") for line in lines[3:10]) == {
        "CapInh": 16 * "0", "CapPrm": MASK, "CapEff": MASK, "CapBnd": MASK, "CapAmb": 16 * "0",
        "NoNewPrivs": "0", "Seccomp": "2"}
    assert lines[-1] == "db:staff" and "root of the sandbox" in started.stderr
    start, = either.journal("sandbox.start")
    assert start["root"] and start["protections"]["capabilities"] == CAPABILITIES

    assert either.state.stat().st_mode & 0o077 == 0
    stored, = either.state.glob("sandboxes/*")
    database = (stored / "system/upper/db").stat()
    assert (database.st_uid, database.st_gid) == (either.first_id + 70, either.first_id + 50)
    owners = {path.lstat().st_uid for path in either.state.rglob("*")
              if path.lstat().st_mode & 0o4000}
    assert owners == {start["protections"]["host_uid"]} and 0 not in owners
    assert either.uid in (0, *owners)


def test_mounts_namespaces_the_network_and_the_init_are_out_of_roots_reach(ranged):
    script = "".join(f'({attempt}) >/dev/null 2>&1 && echo "{name}"\n'
                     for name, attempt in FORBIDDEN.items()) + "true"
    assert run_in(ranged, "set +e\n" + script, "--root") == ""
    control = subprocess.run(
        ["unshare", "--mount", "--net", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c",
         "exec 3</dev/null; mount --bind /proc/sys /proc/sys\n" + script],
        cwd=ranged.mkdir("control"), capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
    assert control.stdout.splitlines() == list(FORBIDDEN)


def test_hidden_files_and_exec_records_are_out_of_roots_reach(ranged):
    ranged.write(".env", "API_KEY=sk-canary-0123456789abcdef\n")
    ranged.write("notes", "sk-canary-plain\n")
    granted = ranged.write(ranged.home / "granted/file", "as it was\n").parent
    said = run_in(ranged, f"""
        grep -rh sk-canary {ranged.home}; kill -9 1
        ! chmod 777 {granted}/file; (echo >{granted}/file) || true; cat {granted}/file
        printf '#!/bin/sh\\necho ran\\n' >/script; chmod 755 /script; su db -c '/script word'
        """, "--root", "--read", granted)
    assert said == "sk-canary-plain\nas it was\nran\n"
    record, = [one for one in ranged.journal("exec") if one.get("script") == "/script"]
    assert "unverified" not in record and record["argv"][-1] == "word"


def test_the_selftest_passes_with_root(anyone):
    give_range(anyone)
    entries = selftest(anyone, "--root", timeout=600)
    assert {"root", "capabilities", "mount", "dotenv"} < names(entries, "blocked")
    assert names(entries, "blocked") == {entry["check"] for entry in entries}


def test_a_user_of_the_image_owns_the_project_and_the_home(either):
    either.write("file")
    script = "id -un; id -Gn | busybox xargs -n1 | sort; echo $HOME\n" \
        "stat -c %U file ~ ~/.profile / /etc/hosts /bin/busybox"
    expected = ["dev", "dev", "staff", "/home/dev", *3 * ["dev"], *3 * ["root"]]
    assert run_in(either, script + "; ! touch /etc/x; grep -q 'CapEff:.0*$' /proc/self/status",
                  "--root", "--user", "dev", "--name", "a").splitlines() == expected
    assert run_in(either, script, "--name", "a", image=None).splitlines() == expected
    refused = either.redoubt("run", "--name", "a", "--user", "db", "true", status=125).stderr
    assert "has the user dev" in refused
    either.redoubt("discard", "a")
    assert not list(either.state.glob("sandboxes/*"))
    assert run_in(either, "stat -c %U:%a . ~", "--root", "--user", "dev", "--no-workspace"
                  ).split() == 2 * ["dev:755"]


def test_what_cannot_have_root_is_refused_with_the_fix(user, ceiling):
    def refusal(*flags):
        return user.redoubt("run", *flags, "--", "true", status=125).stderr

    def finding():
        found = json.loads(user.redoubt("doctor", "--json", status=None).stdout)
        return next(one for one in found if one["name"] == "subordinate ids")

    add_small_system(user, file("bin/true", "#!/bin/sh\n", 0o755))
    give_account(user)
    for path in ("/etc/subuid", "/etc/subgid"):
        replace_system_file(path, "other:100000:65536\ntester:165536:1000\n")
    fix = "sudo usermod --add-subuids 166536-232071 --add-subgids 166536-232071 tester"
    assert fix in refusal("--root", "--image", "box") and finding()["fix"] == fix
    assert not list(user.state.glob("sandboxes/*"))

    give_range(user)
    assert finding()["state"] == "ok"
    assert "needs an image" in refusal("--root")
    assert "add --root" in refusal("--image", "box", "--user", "dev")
    assert "no user named 'nemo'" in refusal("--image", "box", "--root", "--user", "nemo")
    run_in(user, "true", "--name", "plain")
    assert "began without --root" in refusal("--name", "plain", "--root")

    planted = user.write("bin/newuidmap", f"#!/bin/sh\ntouch {user.home}/ran\n", 0o755)
    user.redoubt("run", "--image", "box", "--root", "--name", "a", "true",
                 env={"PATH": f"{planted.parent}:/usr/bin"})
    assert not (user.home / "ran").exists()
    ceiling("")
    assert "allow_root = true" in refusal("--name", "a")
    ceiling("[isolation]\nallow_root = true\n")
    user.redoubt("run", "--name", "a", "true")


def test_a_request_gets_root_only_if_the_operator_allows_it(ranged):
    assert "--root" in Server(ranged, "--image", "box").run.refuses("above_ceiling", root=True)
    server = Server(ranged, "--image", "box", "--root")
    assert [server.run.create(**fields).sh(["id", "-u"]) for fields in (
        {"root": True}, {"root": True, "user": "db"}, {})] == ["0\n", "70\n", f"{ranged.uid}\n"]
