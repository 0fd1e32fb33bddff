"""Connects as a libpq URL says. Each of libpq's options works, or is refused by name.

asyncpg reads some of them itself, and sends every other to the server as a setting.
"""

import os
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode

import asyncpg

from continuum.model.errors import InvalidInput
from continuum.stores.sql.postgres.pool import Connection, transport

_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
# Options that the driver lacks, and the values of each that ask for nothing it does not do.
_HARMLESS = {
    "channel_binding": ("disable", "prefer"),
    "client_encoding": ("utf8", "utf-8", "unicode", "auto"),
    "gssdelegation": ("0",),
    "gssencmode": ("disable", "prefer"),
    "load_balance_hosts": ("disable", "random"),  # only the primary can serve
    "max_protocol_version": ("3.0", "3.2", "latest"),
    "min_protocol_version": ("3.0",),
    "replication": _NO,
    "require_auth": (),
    "requirepeer": (),
    "sslcertmode": ("allow",),
    "sslcompression": ("0", "1"),
    "sslcrldir": (),
    "sslkeylogfile": (),
    "sslsni": ("1",),
    "target_session_attrs": ("any", "primary", "read-write", "prefer-standby"),
}
_INSTEAD = {"channel_binding": " Use sslmode=verify-full, which also proves who the server is."}
# The names of each option for `setsockopt`. macOS has its own for the first.
_TCP = {
    "keepalives_idle": ("TCP_KEEPIDLE", "TCP_KEEPALIVE"),
    "keepalives_interval": ("TCP_KEEPINTVL",),
    "keepalives_count": ("TCP_KEEPCNT",),
    "tcp_user_timeout": ("TCP_USER_TIMEOUT",),
}
_MOST = 2**31 - 1


class Server:
    """A way to connect. `pooled` says that the URL itself names a pooler."""

    def __init__(self, url: str, timeout: float) -> None:
        address, _, query = url.partition("?")
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        options = {unquote_plus(name): unquote_plus(value) for name, _, value in pairs}
        _drop_harmless(options)
        self.timeout = _number(options, "connect_timeout") or timeout
        self.pooled = _switch(options, "pgbouncer") is True
        self._keepalives = _switch(options, "keepalives") is not False
        self._tcp = {name: _number(options, name) for name in _TCP}
        _choose_tls(options)
        if "fallback_application_name" in options:
            options.setdefault("application_name", options.pop("fallback_application_name"))
        if "hostaddr" in options:
            host = address.partition("://")[2].partition("/")[0].rpartition("@")[2]
            if host or "host" in options:
                raise InvalidInput("url has both a host and the option hostaddr: give only one.")
            options["host"] = options.pop("hostaddr")
        self._url = f"{address}?{urlencode(options, quote_via=quote)}" if options else address

    async def connect(self, **options: Any) -> Connection:
        """Of several hosts it takes the primary: a replica's answers may be out of date."""
        options |= {"timeout": self.timeout, "target_session_attrs": "primary"}
        connection: Connection = await asyncpg.connect(self._url, **options)
        self._tune(connection)
        return connection

    def _tune(self, connection: Connection) -> None:
        found = transport(connection)
        link = found.get_extra_info("socket") if found else None
        if link is None or link.family not in (socket.AF_INET, socket.AF_INET6):
            return
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, int(self._keepalives))
        for name, value in self._tcp.items():
            known = [getattr(socket, each) for each in _TCP[name] if hasattr(socket, each)]
            if value and known:  # libpq too ignores one that the system lacks
                try:
                    link.setsockopt(socket.IPPROTO_TCP, known[0], value)
                except OSError:
                    connection.terminate()
                    raise InvalidInput(f"This system refuses the url's {name}={value}.") from None


def _drop_harmless(options: dict[str, str]) -> None:
    for name, values in _HARMLESS.items():
        value = options.pop(name, "").lower()
        if value and value not in values:
            allowed = f", or set it to {' or '.join(values[:2])}" if values else ""
            raise InvalidInput(
                f"Continuum's Postgres driver cannot honour the url's {name}: "
                f"remove it{allowed}.{_INSTEAD.get(name, '')}"
            )


def _number(options: dict[str, str], name: str) -> int:
    """0 if it is absent, which to libpq also means the default."""
    with suppress(ValueError):
        value = int(options.pop(name, "") or 0)
        if value <= _MOST:
            return max(0, value)
    raise InvalidInput(f"The url's {name} must be a whole number.")


def _switch(options: dict[str, str], name: str) -> bool | None:
    value = options.pop(name, "").lower()
    if value and value not in (*_YES, *_NO):
        raise InvalidInput(f"The url's {name} must be true or false.")
    return value in _YES if value else None


def _choose_tls(options: dict[str, str]) -> None:
    if options.get("ssl") in _SSL_MODES:  # SQLAlchemy's spelling for asyncpg
        options.setdefault("sslmode", options.pop("ssl"))
    wanted, required = _switch(options, "ssl"), _switch(options, "requiressl")
    if wanted or required:
        if options.setdefault("sslmode", "require") in _SSL_MODES[:3]:
            raise InvalidInput("The url's ssl=true contradicts its sslmode: remove one.")
    elif wanted is False:
        options.setdefault("sslmode", "disable")
    mode = options.get("sslmode") or os.environ.get("PGSSLMODE")
    if mode and mode not in _SSL_MODES:
        raise InvalidInput(f"The url's sslmode must be one of: {', '.join(_SSL_MODES)}.")
    roots = options.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")
    has_own_roots = Path(os.path.expanduser("~/.postgresql/root.crt")).is_file()  # noqa: PTH111
    if roots == "system" or (mode == "verify-full" and not roots and not has_own_roots):
        # Anyone can get a certificate from a public authority, so the host name must be checked.
        if mode not in (None, "verify-full"):
            raise InvalidInput("The url's sslrootcert=system needs sslmode=verify-full.")
        options |= {"sslmode": "verify-full", "sslrootcert": _system_roots()}
    elif mode == "verify-ca" and not roots and not has_own_roots:
        raise InvalidInput("The url's sslmode=verify-ca needs sslrootcert, the authority's file.")
    for name in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
        if options.get(name) and not Path(options[name]).is_file():
            raise InvalidInput(f"The url's {name} names no file: TLS to Postgres needs it.")


def _system_roots() -> str:
    """OpenSSL's file, which `SSL_CERT_FILE` can name. Some systems have none."""
    import certifi

    return ssl.get_default_verify_paths().cafile or certifi.where()
