"""Turns the setting `vector_index` into an index. Only the chosen engine is imported."""

from collections.abc import Callable
from pkgutil import resolve_name

from continuum.model.errors import InvalidInput
from continuum.search.vectors.exact import ExactIndex, VectorIndex


def factory(choice: str) -> Callable[[int], VectorIndex]:
    """What makes an empty index of some dimensions, by the name that the settings give."""
    family, _, url = choice.partition(":")
    if choice == "exact":
        return ExactIndex
    if family == "qdrant":
        from continuum.search.vectors.qdrant import Qdrant

        return Qdrant(url or None).index
    if family == "chroma":
        from continuum.search.vectors.chroma import Chroma

        return Chroma(url or None).index
    if choice == "sqlite-vec":
        from continuum.search.vectors.sqlite_vec import SqliteVec

        return SqliteVec().index
    try:
        found: Callable[[int], VectorIndex] | None = resolve_name(choice) if url else None
    except (ImportError, AttributeError, ValueError) as error:
        raise InvalidInput(f"The setting vector_index cannot be imported: {error}") from error
    if not callable(found):
        raise InvalidInput(
            "The setting vector_index must be 'exact', 'sqlite-vec', 'chroma', 'chroma:<url>', "
            "'qdrant', 'qdrant:<url>', or 'module:attribute' of a class or function that "
            "makes an index."
        )
    return found
