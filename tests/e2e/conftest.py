import functools
import os

import pytest

from cloud import Cloud
from operators import Operator

if not os.environ.get("RIG_ISOLATED"):
    pytest.exit("these tests need a network namespace of their own; run them with ./dev e2e", 1)


@pytest.fixture(scope="session")
def _cloud():
    return Cloud()


@pytest.fixture
def cloud(_cloud):
    """An empty account. Every request made of it must be well formed and well signed."""
    _cloud.reset()
    yield _cloud
    assert not _cloud.faults


@pytest.fixture
def new_operator(cloud):
    """Makes operators, each with a home and a state of their own."""
    return functools.partial(Operator, cloud)


@pytest.fixture
def muster(new_operator):
    return new_operator()
