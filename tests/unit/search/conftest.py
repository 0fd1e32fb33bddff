import pytest

from continuum.search.embedding.onnx import OnnxEmbedder


@pytest.fixture(scope="session")
def minilm():
    """One model for all the tests, since loading it takes longer than they do."""
    return OnnxEmbedder.minilm()
