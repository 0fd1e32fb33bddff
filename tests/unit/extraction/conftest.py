import pytest


@pytest.fixture
def standing(coordinator):
    """What stands in a prompt that is about something else."""

    async def lines(**view):
        context = await coordinator.view(**view).context("Convert 12 inches to centimetres")
        return [line.words for line in context.lines if line.reason == "hot"]

    return lines
