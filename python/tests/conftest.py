import pytest
from fake_node import FakeNode
from real_node import running_node

import idmint


@pytest.fixture(scope="session")
def node():
    with running_node() as running:
        yield running


@pytest.fixture
def ids(node):
    with idmint.Client([node.url]) as client:
        yield client


@pytest.fixture
def fake():
    """Makes fake nodes."""
    nodes = []

    def start(**options):
        nodes.append(FakeNode(**options))
        return nodes[-1]

    yield start
    for started in nodes:
        started.open.set()
        started.shutdown()
        started.server_close()
