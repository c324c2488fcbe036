"""The guide to benchmark tasks, run as it is written, against mock repositories."""

import re
from pathlib import Path

import pytest

from harness.package_registries import PackageRegistry
from harness.root import package_server, set_up_debian
from harness.servers import routes_to

REPOSITORY = Path(__file__).resolve().parents[3]
EXAMPLE = REPOSITORY / "examples/evaluation"


@pytest.mark.extended
def test_a_task_is_built_snapshotted_and_tried_twenty_times(user, serve):
    set_up_debian(user, "debian:12")
    for path in filter(Path.is_file, EXAMPLE.rglob("*")):
        user.write(path.relative_to(EXAMPLE), path.read_bytes())
    pypi = PackageRegistry("pypi.org")
    for name in ("pycodestyle", "pyflakes"):
        pypi.add_wheel("", name)
        page = f"/simple/{name}/"
        pypi.pages[page] = pypi.pages[page].replace("../..", "https://files.pythonhosted.org")
    index, files = serve("pypi.org", pypi), serve("files.pythonhosted.org", pypi)
    user.write(user.home / ".config/redoubt/policy.toml",
               routes_to(package_server(serve), index, files))

    guide = (REPOSITORY / "docs/guides/evaluation.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.S))
    done = user.host_sh(script.replace("deb.debian.org", "deb.test"), timeout=1800)

    assert re.findall(r"^(\d+) passes$", done.stdout, re.M) == [str(n) for n in range(2, 21, 2)]
    assert sum("pyflakes" in sent.path and sent.path.endswith(".whl")
               for sent in files.requests) == 20
    for n in range(1, 21):
        patch = user.project / f"patches/{n}.patch"
        assert re.findall(r"^diff --git a/(\S+)", patch.read_text(), re.M) == ["median.py"]
        user.host("git", "apply", "--check", patch, cwd=user.project / "testbed")
    assert not list(user.state.glob("sandboxes/*"))
