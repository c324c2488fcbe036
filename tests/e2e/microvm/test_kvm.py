"""The microVM under KVM. The /dev/kvm is that of an emulated guest, whose processor has AMD-V."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.microvm import process_named, provide_kernel
from harness.processes import status_of
from harness.servers import routes_to
from harness.user import wait_until

pytestmark = pytest.mark.skipif("REDOUBT_DISPOSABLE_MACHINE" not in os.environ,
                                reason="it loads a module and opens /dev/kvm: run ./dev guest")

KEY = "ghp_MadeUp7c1e9b4a2f6d8053MadeUpKey01"


@pytest.fixture
def kvm_group(top):
    provide_kernel(top)
    subprocess.run(["modprobe", "kvm-amd"], check=True)
    wait_until(lambda: os.stat("/dev/kvm").st_mode & 0o777 == 0o660, "udev to set its mode")
    return os.stat("/dev/kvm").st_gid


def keep_to_one_processor():
    """The microVM then has one too. With two, its boot timed out on a busy host."""
    os.sched_setaffinity(0, {0})


def test_a_user_outside_the_kvm_group_is_told_to_join_it(user, kvm_group):
    refusal = user.redoubt("run", "--backend", "microvm", "--", "true", status=125).stderr
    assert "sudo usermod -aG kvm" in refusal


def test_a_command_changes_a_file_and_makes_a_request_under_kvm(anyone, kvm_group, serve):
    anyone.groups = [kvm_group] if anyone.uid else []
    api = serve("api.test")
    anyone.write("file", "old\n")
    policy = anyone.policy(routes_to(api) + '[[network.rule]]\nhost = "api.test"\n')
    sandbox = anyone.start("""
        echo ready; read line
        echo "$line" > file
        curl -sS -H "Authorization: Bearer $KEY" https://api.test/allowed
        test ! -e /dev/kvm
        exit 7
        """, "--backend", "microvm", "--accel", "kvm", *policy, "--secret", "KEY=api.test",
                           env={"KEY": KEY}, preexec_fn=keep_to_one_processor)

    qemu = process_named(sandbox.pid, "qemu")
    assert "anon_inode:kvm-vcpu:0" in [os.readlink(fd) for fd in Path(f"/proc/{qemu}/fd").iterdir()]
    status = status_of(qemu)
    assert (status["NoNewPrivs"], int(status["CapBnd"], 16)) == ("1", 0)
    assert "0" not in status["Uid"].split()

    output, errors = sandbox.communicate("new\n", timeout=600)
    assert (sandbox.returncode, output) == (7, "hello\n"), errors
    assert "not a security boundary" not in errors
    assert api.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    request, = anyone.journal("net.request")
    assert (request["path"], request["verdict"]) == ("/allowed", "allow")
    protections = anyone.journal("sandbox.start")[0]["protections"]
    assert (protections["accel"], protections["hypervisor_is_boundary"]) == ("kvm", True)
    assert anyone.read("file") == "old\n"
    anyone.redoubt("apply")
    assert anyone.read("file") == "new\n"
