"""The audit trail: its rows, and reading and trimming it."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from continuum.model.audit import Action, AuditEvent, Deed, TrailFilter, token_label
from continuum.model.batch import Erasure, erasures_over
from continuum.model.record import Record
from continuum.stores.sql.program import Composed, Program
from continuum.stores.sql.queries.base import Calls
from continuum.stores.sql.queries.filters import Arguments

Row = tuple[object, ...]
_WHOLE_EXPORT = "namespace = '' AND action = 'export'"


def event_row(namespace: str | None, now: float, deed: Deed, detail: str) -> Row:
    """The arguments of `put_audit` for an action that is not on one entry."""
    return namespace or "", now, *_who(deed), None, detail, ""


def entry_row(now: float, deed: Deed, record: Record) -> Row:
    """The same for an action on an entry. Erasing its writer, or whoever acted, scrubs the key."""
    namespace = record.namespace
    erasures = {
        *erasures_over(record),
        Erasure(namespace, "profile", deed.profile),
        Erasure(namespace, "session", deed.session),
    }
    ids = " ".join(sorted(erasure.id for erasure in erasures if erasure.of_profile is None))
    return namespace, now, *_who(deed), record.key, "", ids


def _who(deed: Deed) -> Row:
    return deed.action.value, deed.by, deed.profile, deed.session


def after_erasure(erasure: Erasure, deed: Deed, now: float) -> Program[None]:
    """The steps of an erasure's commit that scrub the trail, revoke its tokens, and record it."""
    namespace = erasure.namespace
    # A row lists profiles and sessions apart, so one profile's session is a row that has both.
    both = [replace(erasure, of_profile=None)] * 2
    if erasure.of_profile is not None:
        both[1] = Erasure(namespace, "profile", erasure.of_profile)
    yield "scrub_audit", (namespace, both[0].id, both[1].id)
    what = "the namespace" if erasure.field == "namespace" else f"{erasure.field} {erasure.name}"
    rows = [event_row(namespace, now, deed, what)]
    if erasure.field in ("namespace", "profile"):
        revocation = replace(deed, action=Action.REVOKE_TOKEN)
        revoked = yield "drop_tokens", (namespace, erasure.name)
        rows += [event_row(namespace, now, revocation, token_label(*each)) for each in revoked]
    for row in rows:
        yield "put_audit", row


def _tests(wanted: TrailFilter, arguments: Arguments, dialect: str) -> list[str]:
    """The filter as SQL conditions. On SQLite, only ASCII letters match in either case."""
    find = "strpos" if dialect == "postgres" else "instr"

    def has(column: str, part: str) -> str:
        return f"{find}(lower({column}), lower({arguments.add(part)})) > 0"

    tests = []
    if wanted.action:
        tests.append(f"action = {arguments.add(wanted.action)}")
    if wanted.key:
        whole = wanted.whole_key
        tests.append(f"key = {arguments.add(wanted.key)}" if whole else has("key", wanted.key))
    if wanted.by:
        tests.append(f"{has('caller', wanted.by)} OR {has('profile', wanted.by)}")
    return tests


class AuditTrail(Calls):
    async def add(self, namespace: str | None, now: float, deed: Deed, detail: str) -> None:
        await self._driver.execute("put_audit", *event_row(namespace, now, deed, detail), sync=True)

    async def add_whole_export(
        self, namespaces: Iterable[str], now: float, deed: Deed, detail: str
    ) -> None:
        """One line, which shows in the trail of each of these namespaces, and of no later one."""
        covered = [(name, now) for name in sorted(namespaces)]  # in one order: none deadlock

        def program() -> Program[None]:
            if covered:
                yield {"note_exported": covered}
            yield "put_audit", event_row(None, now, deed, detail)

        await self._driver.transact(program, sync=True)

    async def shows_use(self, namespace: str) -> bool:
        """An export is no sign that a namespace exists: its name may have been mistyped."""
        return bool(await self._driver.fetch("audited_besides_exports", namespace))

    async def newest(
        self, namespace: str | None, wanted: TrailFilter, limit: int, offset: int
    ) -> list[AuditEvent]:
        """A page of one namespace's events, or with None of all."""
        arguments = Arguments()
        tests = _tests(wanted, arguments, self._driver.dialect)
        if namespace is not None:
            own = f"namespace = {arguments.add(namespace)}"
            for (since,) in await self._driver.fetch("exported_since", namespace):
                own += f" OR ({_WHOLE_EXPORT} AND at >= {arguments.add(since)})"
            tests.append(own)
        statement = Composed(
            "SELECT at, namespace, action, caller, profile, session, key, detail "
            f"FROM continuum_audit WHERE ({') AND ('.join(tests) or 'true'}) "
            f"ORDER BY id DESC LIMIT {arguments.add(limit)} OFFSET {arguments.add(offset)}"
        )
        rows = await self._driver.fetch(statement, *arguments, bulk=True)
        events = []
        for at, where, what, by, profile, session, key, detail in rows:
            if namespace is not None and not where:
                # The rest of a whole store's export may name another namespace's profile.
                detail = detail.partition(" ")[0]
            head = (datetime.fromtimestamp(at, UTC), where or None, Action(what))
            events.append(AuditEvent(*head, by, profile, session, key, detail))
        return events

    async def trim(self, before: float) -> None:
        await self._driver.execute("trim_audit", before)
