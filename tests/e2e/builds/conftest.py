import pytest

from harness.images import directory, link
from harness.root import add_small_system, give_range


def with_base(user):
    """The image "box", which has /tmp, and /sbin as a link."""
    give_range(user)
    add_small_system(user, directory("tmp", 0o1777), directory("var/tmp", 0o1777),
                     link("sbin", "bin"), link("bin/tty", "busybox"), link("bin/true", "busybox"))
    return user


@pytest.fixture
def builder(user):
    return with_base(user)


@pytest.fixture
def any_builder(anyone):
    return with_base(anyone)
