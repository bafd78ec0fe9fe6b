"""Fixtures that make Containers, and delete them after the test."""
import pytest

from support.oci_bundles import Container


def containers_of(user):
    made = []

    def make(*args):
        made.append(Container(user, *args))
        return made[-1]

    yield make
    for box in reversed(made):
        box.oci("delete", "--force", box.id, check=True)


@pytest.fixture
def container(anyone):
    yield from containers_of(anyone)


@pytest.fixture
def rootful(root):
    yield from containers_of(root)


@pytest.fixture
def rootless(user):
    yield from containers_of(user)
