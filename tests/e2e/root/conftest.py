import pytest

from harness.root import add_small_system, give_range


def with_small_system(user):
    user.first_id = give_range(user)
    add_small_system(user)
    return user


@pytest.fixture
def ranged(user):
    """An ordinary user who has subordinate ids, and the image "box"."""
    return with_small_system(user)


@pytest.fixture
def either(anyone):
    """Likewise, and then root."""
    return with_small_system(anyone)
