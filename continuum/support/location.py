"""Where a store is: from a `url`, the environment, or the user's data folder."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

from continuum.model import checks
from continuum.model.errors import InvalidInput

# The ways in which people write where a Postgres is. Each must be recognised, or it would pass for
# the name of a SQLite file, password and all.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?(://.*)", re.IGNORECASE | re.DOTALL)
_KEYWORDS = re.compile(
    r"(?:^|\s)(?:host|hostaddr|port|dbname|user|password|service|sslmode)\s*=", re.IGNORECASE
)
_PAIR = re.compile(r"\s*([a-z_]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)*))(?=\s|$)")
# A URL in a shell line, `Key=value;` pairs, `user:password@host` and `host:5432/database`.
_NO_FILE = re.compile(
    r"://|^jdbc:|^postgres(ql)?:|\b(password|pwd)\s*=|^(host|server|data source)\s*=.*;"
    r"|^[^/\\\s]+:[^/\\\s]*@|^[\w.-]+:\d{2,5}(/|$)",
    re.IGNORECASE,
)
_PLAINLY_A_PATH = re.compile(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]")
_SCHEME = re.compile(r"([A-Za-z][\w+.-]+):/")
_LONGEST = 8192
_FORMS = "url must be a file path, :memory:, sqlite:///path or postgresql://user@host/database."


def unquoted(text: str) -> str:
    """Docker's and systemd's files of variables leave the quotes on a value."""
    text = text.strip()
    while len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”", "``"):
        text = text[1:-1].strip()
    return text


def names_an_api(text: str) -> bool:
    """Whether it is the address of `continuum serve`, which only a client can use."""
    return unquoted(text).lower().startswith(("http://", "https://"))


def names_a_server(text: str) -> bool:
    text = unquoted(text)
    if _PLAINLY_A_PATH.match(text) or text.lower().startswith("sqlite:"):
        return False
    return bool(_KEYWORDS.search(text) or _NO_FILE.search(text))


def postgres_url(text: str) -> str | None:
    """None if the text is in no form that Postgres's own clients take."""
    text = unquoted(text)
    if text.lower().startswith("jdbc:"):
        return _from_jdbc(text[len("jdbc:") :])
    url = _URL.fullmatch(text)
    if url:
        return f"postgresql{url[1]}"
    return _from_keywords(text) if _KEYWORDS.search(text) and not _has_semicolons(text) else None


def _has_semicolons(text: str) -> bool:
    return bool(re.search(r";\s*[\w ]+=", re.sub(r"'(?:[^'\\]|\\.)*'", "", text)))


def _from_jdbc(text: str) -> str | None:
    url = _URL.fullmatch(text)
    if url is None:
        return None
    address, _, query = url[1].partition("?")
    options = dict(parse_qsl(query))
    if options.get("ssl", "").lower() == "true":  # to JDBC this means more than it does to libpq
        options.setdefault("sslmode", "verify-full")
    spellings = {"ApplicationName": "application_name", "connectTimeout": "connect_timeout"}
    return _url(address, {spellings.get(name, name): value for name, value in options.items()})


def _from_keywords(text: str) -> str:
    options, place = {}, 0
    while place < len(text):
        pair = _PAIR.match(text, place)
        if pair is None:
            raise InvalidInput(
                "url is not a valid list of keyword=value: put single quotes round any spaces."
            )
        options[pair[1]] = re.sub(r"\\(.)", r"\1", pair[2] or pair[3] or "")
        place = pair.end()
    hosts = options.get("host", "").split(",")
    if "host" in options:  # in a URL, an IPv6 address needs brackets
        options["host"] = ",".join(f"[{h}]" if ":" in h and h[0] != "/" else h for h in hosts)
    return _url("://", {name: value for name, value in options.items() if value})


def _url(address: str, options: dict[str, str]) -> str:
    query = urlencode(options, quote_via=quote)
    return f"postgresql{address}?{query}" if query else f"postgresql{address}"


class Location(NamedTuple):
    """Either `postgres`, or a SQLite `path`, which is None for a store in memory."""

    path: Path | None = None
    postgres: str | None = None
    redis: str | None = None


def locate(url: str | os.PathLike[str] | None, redis_url: str | None) -> Location:
    if url is None:
        url = os.environ.get("CONTINUUM_URL", "").strip() or default_path()
    text = checks.text("url", os.fspath(url) if isinstance(url, os.PathLike) else url, _LONGEST)
    if names_an_api(text):
        raise InvalidInput(
            "url is a server's address, and this needs the store itself: a file or Postgres. "
            "To use the server, see coordinator.client.connect."
        )
    if isinstance(url, str) and names_a_server(text):
        return _served(text, redis_url)
    if unquoted(text).startswith(("sqlite:", ":memory:")):
        text = unquoted(text)
    match = _SCHEME.match(text)
    scheme = match[1].lower() if match else ""
    if scheme == "sqlite" and text[6:].startswith(":///"):
        text = unquote(text[10:])
    elif scheme or not text.strip():
        raise InvalidInput(_FORMS)
    if redis_url:
        raise InvalidInput(
            "redis_url needs a Postgres url: an embedded store has no use for Redis."
        )
    return Location(None if text == ":memory:" else Path(text).expanduser().absolute())


def _served(text: str, redis_url: str | None) -> Location:
    """No message here quotes the text, which may hold a password."""
    postgres = postgres_url(text)
    if postgres is None:
        raise InvalidInput(f"{_FORMS} If this is a path, put ./ before it.")
    if redis_url is None:
        redis_url = os.environ.get("CONTINUUM_REDIS_URL", "")
    redis = unquoted(checks.text("redis_url", redis_url, _LONGEST))
    return Location(postgres=postgres, redis=redis or None)


def default_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("continuum", appauthor=False) / "memory.db"
