import pytest


@pytest.fixture
def look(client, visit):
    """Opens what follows `#/` on a server without tokens."""
    return lambda address, **options: visit(client.base_url.join(f"/#/{address}"), **options)
