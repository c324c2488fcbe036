"""Every test has its own network and mount namespaces, user, home and project."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.namespaces import MS_BIND, mount, private_namespaces, replace_system_file
from harness.servers import Authority, WebServer
from harness.services import Nginx, RawServer
from harness.tmux import Terminal
from harness.user import SANITIZER_REPORTS, User

REPOSITORY = Path(__file__).resolve().parents[2]


def pytest_configure():
    if os.geteuid() != 0:
        raise pytest.UsageError("these tests make namespaces and users: run them with ./dev test")
    # Under nohup or in a script's background, every program of the tests would ignore these.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def scratch_directory():
    path = Path(tempfile.mkdtemp(prefix="redoubt-test-", dir="/var/tmp"))
    path.chmod(0o755)
    return path


@contextlib.contextmanager
def user_namespaces_allowed(directory):
    """For the programs in a directory, where AppArmor restricts them. Nothing is installed."""
    setting = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if not setting.exists() or setting.read_text() == "0\n":
        yield
        return
    profile = (REPOSITORY / "packaging/apparmor/redoubt").read_text().replace(
        'redoubt "/usr/bin/redoubt"', f'{directory.parent.name} "{directory}/*"')
    subprocess.run(["apparmor_parser", "--add"], input=profile, text=True, check=True)
    yield
    subprocess.run(["apparmor_parser", "--remove"], input=profile, text=True, check=True)


@pytest.fixture(scope="session")
def shared():
    """A directory that all users can read, for the whole run."""
    path = scratch_directory()
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def program(shared):
    built = os.environ.get("REDOUBT_PROGRAM", REPOSITORY / "build/release/bin/redoubt")
    (shared / "bin").mkdir(0o755)
    copy = Path(shutil.copy(built, shared / "bin/redoubt"))
    with user_namespaces_allowed(shared / "bin"):
        yield copy


@pytest.fixture(scope="session")
def authority(shared):
    (shared / "authority").mkdir(0o755)
    return Authority(shared / "authority")


@pytest.fixture(autouse=True)
def top():
    path = scratch_directory()
    try:
        with private_namespaces():
            yield path
    finally:
        # Unlike shutil, this copes with very deep trees.
        subprocess.run(["rm", "-rf", "--one-file-system", path], check=True)


@pytest.fixture(autouse=True)
def no_sanitizer_reported(top):
    """A report may come from a process whose standard error, or whose status, nobody sees."""
    SANITIZER_REPORTS.mkdir()
    SANITIZER_REPORTS.chmod(0o777)
    yield
    assert not [report.read_text() for report in SANITIZER_REPORTS.glob("*")]


def living_through_test(made, shared, request):
    if not request.node.get_closest_marker("cold_etc"):
        made.spare_etc = shared / f"etc-{made.uid}"
    yield made
    made.end_processes()
    made.pass_etc_on()


@pytest.fixture
def user(top, program, shared, request):
    yield from living_through_test(User(top, program), shared, request)


@pytest.fixture
def root(top, program, shared, request):
    (top / "root").mkdir(0o700)
    yield from living_through_test(User(top / "root", program, uid=0), shared, request)


@pytest.fixture(params=["user", "root"])
def anyone(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def terminal(user):
    made = Terminal(user)
    yield made
    made.close()


@pytest.fixture
def serve(top, authority):
    """Starts a WebServer."""
    servers = []

    def start(host="api.test", *arguments, **options):
        servers.append(WebServer(authority, host, *arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def clients(top):
    """The programs of tests/clients, at a path that every user can reach."""
    modules = REPOSITORY / "tests/clients/node_modules"
    assert (modules / ".bin").is_dir(), "install the clients first: ./dev test"
    (top / "clients/node_modules").mkdir(parents=True)
    mount(modules, top / "clients/node_modules", flags=MS_BIND)
    return top / "clients/node_modules/.bin"


@pytest.fixture
def serve_raw(top):
    """Starts a RawServer."""
    servers = []

    def start(talk, **options):
        servers.append(RawServer(talk, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def servers(top):
    """The root of the servers' unpacked packages, at a path that every user can reach."""
    unpacked = REPOSITORY / "build/servers"
    assert unpacked.is_dir(), "unpack the servers first: ./dev test"
    (top / "servers").mkdir()
    mount(unpacked, top / "servers", flags=MS_BIND)
    return top / "servers"


@pytest.fixture
def nginx(user, authority, servers):
    return Nginx(servers / "usr/sbin/nginx", user, authority)


@pytest.fixture
def ceiling(top):
    """Sets the ceiling, in a layer over /etc that ends with the test."""
    for name in ("upper/redoubt", "work"):
        (top / name).mkdir(0o755, parents=True)
    settings = {name: Path(name).read_text() for name in ("/etc/resolv.conf", "/etc/hosts")}
    mount("overlay", "/etc", "overlay",
          options=f"lowerdir=/etc,upperdir={top}/upper,workdir={top}/work")
    for name, text in settings.items():
        replace_system_file(name, text)

    def write(text):
        file = Path("/etc/redoubt/policy.toml")
        file.write_text(text)
        file.chmod(0o644)

    return write
