"""The prefixes, such as "query: ", that some models need before a query or a document."""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    query: str = ""
    document: str = ""


NONE = Prefixes()
_INSTRUCTED = "Instruct: Given a question, retrieve the notes that answer it\nQuery: "
# The first pattern that a model's name holds decides.
_BY_NAME = (
    (r"nomic-embed-text", Prefixes("search_query: ", "search_document: ")),
    (r"(?<![a-z0-9])e5-.*instruct", Prefixes(_INSTRUCTED, "")),
    (r"(?<![a-z0-9])e5-(small|base|large)", Prefixes("query: ", "passage: ")),
)


def required_by(model: str) -> Prefixes:
    """The prefixes of a model, known by its name on a hub, at an endpoint or of its folder."""
    name = model.lower().replace("_", "-")
    for pattern, prefixes in _BY_NAME:
        if re.search(pattern, name):
            return prefixes
    return NONE
