"""Numbered migrations, run on open by one process at a time."""

from uuid import uuid4

from continuum.model.errors import InvalidInput
from continuum.stores.sql.migrations import spans
from continuum.stores.sql.program import Driver, Program, Script, migrations, stamps_name
from continuum.stores.sql.queries import hosting

_WITH_SPANS = 8  # the schema from which turns have spans


def refuse_newer(version: int, dialect: str) -> None:
    known = len(migrations(dialect))
    if version > known:
        raise InvalidInput(
            f"This store has schema version {version} and this Continuum knows up to {known}: "
            "upgrade Continuum to open it."
        )


async def migrate(driver: Driver) -> str:
    """Bring the schema up to date, and return the store's id."""
    version = 0
    if (await driver.fetch("has_meta"))[0][0]:
        version = int((await driver.fetch("meta", "schema_version"))[0][0])
    refuse_newer(version, driver.dialect)
    if version < len(migrations(driver.dialect)):
        await driver.migrate(lambda: _upgrade(driver.dialect))
    return str((await driver.fetch("meta", "store_id"))[0][0])


def _shut_out_older_writers(schema: int, dialect: str) -> Program[None]:
    old, new = stamps_name(schema - 1), stamps_name(schema)
    if old == new:
        return
    if dialect == "postgres":
        # Commits wait at this table, and look the sequence up again afterwards. One that waited at
        # the sequence itself would have found it already, and would go on.
        yield Script("LOCK TABLE continuum_namespaces")
    yield Script(f"ALTER TABLE {old} RENAME TO {new};")


def _upgrade(dialect: str) -> Program[None]:
    version = 0
    if (yield "has_meta", ())[0][0]:
        version = int((yield "meta", ("schema_version",))[0][0])
    refuse_newer(version, dialect)
    for number, path in enumerate(migrations(dialect)[version:], start=version + 1):
        yield from _shut_out_older_writers(number, dialect)
        yield Script(path.read_text("utf-8"))
        yield "set_meta", ("schema_version", str(number))
    if 0 < version < _WITH_SPANS:
        for (namespace,) in (yield "namespaces_with_entries", ()):
            yield from spans.upgrade(namespace)
    if dialect == "postgres":
        yield from hosting.secure()
    yield "add_meta", ("store_id", uuid4().hex[:12])
