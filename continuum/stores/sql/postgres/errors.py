"""Says why Postgres refused something. A statement's own message may quote a memory's text, so it
is never passed on: the cause comes from the error's code."""

import re
import socket
import ssl

import asyncpg

from continuum.model.errors import ContinuumError, InvalidInput, TierUnavailable

# By SQLSTATE, or by its first two characters.
_CAUSES = {
    "25006": "it is read-only, as a replica or a database over its quota is",
    "3F000": "the search path names no schema that exists and that the role may use",
    "42501": "the role lacks a right on Continuum's tables or their schema",
    "42P01": (
        "a table is missing, or is not on the role's search path. If a later release has migrated "
        "the store, upgrade Continuum here too"
    ),
    "53100": "its disk or its shared memory is full",
    "53200": "it is out of memory",
    "53300": "it has no free connection: lower pool_size, or raise its limit",
    "55P03": "the wait for a lock passed its lock_timeout",
    "57014": "the statement passed its statement_timeout, or an operator cancelled it",
    "57P03": "it is starting or stopping",
    "54": "a value is over one of its limits",
    "XX": "it reports an internal error or damaged data: see its log",
}
_PARAMETER = re.compile(r'parameter:? "?([A-Za-z_][\w.]{0,62})')


def cause(error: BaseException) -> str | None:
    """None if the error is no more than a broken link."""
    code = getattr(error, "sqlstate", None) or ""
    return _CAUSES.get(code) or _CAUSES.get(code[:2])


def refusal(error: BaseException, what: str = "refused a statement") -> ContinuumError:
    if isinstance(error, asyncpg.UntranslatableCharacterError):
        return InvalidInput(
            "This text cannot be stored, since the Postgres database's encoding is not UTF8: "
            "export the store, and import it into a database made with ENCODING 'UTF8'."
        )
    reason = cause(error) or "see the server's log"
    return TierUnavailable(f"Postgres {what} ({type(error).__name__}): {reason}.")


def connect_refusal(error: Exception) -> ContinuumError:
    """For the first connection, where most faults are the URL's."""
    if isinstance(error, asyncpg.InvalidAuthorizationSpecificationError):
        if "pg_hba.conf" in str(error):
            return InvalidInput(
                "Postgres's pg_hba.conf does not admit this user, database and address: "
                "check them, and the url's sslmode."
            )
        return InvalidInput("Postgres refused the url: check its user and password.")
    if isinstance(error, asyncpg.InvalidCatalogNameError):
        return InvalidInput("Postgres refused the url: check its database name.")
    if isinstance(error, asyncpg.TargetServerAttributeNotMatched):
        return TierUnavailable("No host in the url is a Postgres primary: replicas cannot serve.")
    if isinstance(error, ssl.SSLError):
        detail = getattr(error, "verify_message", None) or type(error).__name__
        return InvalidInput(
            f"TLS to Postgres failed ({detail}): check the url's host, sslmode and sslrootcert."
        )
    if "rejected SSL upgrade" in str(error):
        return InvalidInput("This Postgres offers no TLS, which the url's sslmode or ssl asks for.")
    named = _PARAMETER.search(str(error)) if isinstance(error, asyncpg.PostgresError) else None
    if named:
        return InvalidInput(f"Postgres refused the url's option {named[1]}: correct or remove it.")
    if isinstance(error, ValueError | OverflowError | IndexError):
        return InvalidInput(
            "url is not a valid Postgres URL: write postgresql://user:password@host/database."
        )
    if isinstance(error, socket.gaierror):
        return TierUnavailable("Postgres cannot be reached: the url's host name was not found.")
    reason = cause(error) or "check the url, and that the server runs"
    return TierUnavailable(f"Postgres cannot be reached ({type(error).__name__}): {reason}.")
