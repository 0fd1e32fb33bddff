"""How a Postgres server is set up, and closing the tables to a host's public API."""

from typing import NamedTuple

from continuum.stores.sql.program import Program, Script
from continuum.stores.sql.queries.base import Calls

# Those of Supabase, of Neon's Data API, and of PostgREST's manual.
PUBLIC_ROLES = ["anon", "anonymous", "authenticated", "web_anon"]


def secure() -> Program[None]:
    """Closes Postgres's tables to the roles through which a host serves its public API.

    Supabase, for one, grants each new table in `public` to a role whose key is in every browser.
    Any other role keeps just what it was granted, before or after.

    Run after every migration, so that it covers the tables that later ones add.
    """
    roles = ", ".join(row[0] for row in (yield "existing_roles", (PUBLIC_ROLES,)))
    # The policy goes by name, so it also holds for a role that is made or granted later.
    names = ", ".join(f"'{role}'" for role in PUBLIC_ROLES)
    allowed = f"(SELECT current_user NOT IN ({names}))"
    statements = []
    for relation, is_sequence, has_policy in (yield "own_relations", ()):
        if roles:  # row-level security does not cover a sequence, nor TRUNCATE
            statements.append(f"REVOKE ALL ON {relation} FROM {roles}")
        if not is_sequence:
            statements.append(f"ALTER TABLE {relation} ENABLE ROW LEVEL SECURITY")
        if not is_sequence and not has_policy:
            statements.append(f"CREATE POLICY continuum_access ON {relation} USING ({allowed})")
    if statements:
        yield Script(";\n".join(statements))


class TableAccess(NamedTuple):
    """`open_to` has the roles of a public API that can get at the table's rows."""

    table: str
    has_row_security: bool
    open_to: list[str]


class Hosting(Calls):
    async def table_access(self) -> list[TableAccess]:
        return [TableAccess(*row) for row in await self._driver.fetch("table_access", PUBLIC_ROLES)]

    async def encoding(self) -> str:
        (encoding,) = await self._column("server_encoding")
        return encoding
