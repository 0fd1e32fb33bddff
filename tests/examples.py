"""The manual's examples that need more than an empty folder to run."""

import re
from pathlib import Path


def example(page, title):
    """The source of the block with this title."""
    text = (Path(__file__).parents[1] / page).read_text("utf-8")
    (source,) = re.findall(rf'title="{re.escape(title)}"\n(.*?)```', text, re.DOTALL)
    return source
