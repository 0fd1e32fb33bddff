"""Whether a text holds a credential.

A value counts if it has a known shape, or stands right beside a word such as "password". Words
like "token" and "pin" have other meanings, so a few words further on they count for nothing.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import permutations

from continuum.text.patterns import lazily
from continuum.text.terms import STOP_WORDS

# A value that only points at a secret, as `$TOKEN`, `<password>` and `os.environ[...]` do.
_NOT_A_REFERENCE = r"(?![\"'`]?(?:[$<{%*\[]|\.\.\.|xxx|your[-_]|os\.|process\.env|env\b|secrets\.))"
_ARGUMENTS = r"(?: +[^\s|;&]{1,200}){0,12}? +"
_SHAPES = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY",
    "an API key or token": (
        r"\b(?:sk|pk|rk)[-_](?:live|test|ant|proj|or)[-_][\w-]{4,}|\bsk-(?=[\w-]*[A-Z\d])[\w-]{8,}"
        r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|whsec_|shp[a-z]{2}_"
        r"|gsk_|dop_v1_|AIza|ya29\.|SG\.)(?=[\w.-]*[A-Z\d]|[a-z]{16})[\w.-]{10,}"
        r"|\b(?:AKIA|ASIA)[A-Z\d]{12,}"
        r"|\beyJ[\w-]{8,}\.[\w-]{4,}"
        r"|(?i:\b(?:bearer|basic) (?=[\w.~+/-]*[\d=])[\w.~+/=-]{10,})"
    ),
    "a URL with a password": rf"://[^\s/:@]*:{_NOT_A_REFERENCE}[^\s@/]+@",
    "a webhook's URL": r"hooks\.slack\.com/\S|/api/webhooks/\S",
    "a command with a password": (
        rf"\b(?:curl|wget|http){_ARGUMENTS}(?:-u|--user) ?[^\s:]+:{_NOT_A_REFERENCE}\S"
        rf"|\b(?:mysql\w*|mariadb|7z){_ARGUMENTS}-p{_NOT_A_REFERENCE}\S"
        rf"|\b(?:sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|az|helm registry) login)"
        rf"{_ARGUMENTS}-p ?{_NOT_A_REFERENCE}[^\s-]"
        rf"|\b(?:redis|valkey)-(?:cli|benchmark){_ARGUMENTS}(?:-a|AUTH) {_NOT_A_REFERENCE}[^\s-]"
        rf"|\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub){_ARGUMENTS}-P ?{_NOT_A_REFERENCE}[^\s-]"
        rf"|\bldap\w+{_ARGUMENTS}-w {_NOT_A_REFERENCE}\S"
        rf"|--(?:[a-z]+-)?(?:password|passwd|pass|requirepass|token|secret|api-?key)[= ]"
        rf"{_NOT_A_REFERENCE}(?!(?:flag|option|argument|is|to|and|or|in|on|for|when)\b)[^\s-]"
    ),
    "a social security number": r"\b\d{3}-\d\d-\d{4}\b",
}
_COMPILED_SHAPES = {what: lazily(shape) for what, shape in _SHAPES.items()}
# The patterns are slow, and a log has many lines. So a text is first searched for a few letters
# that every match has, in lower case.
_SHAPE_HINTS = {
    "a private key": lazily("-----begin"),
    "an API key or token": lazily(
        "k[-_]|gh[pousr]_|github_|glpat-|xox|xapp-|hf_|npm_|pypi-|whsec_|shp|dop_|aiza|ya29|sg\\."
        "|akia|asia|eyj|bearer |basic "
    ),
    "a URL with a password": lazily("://"),
    "a webhook's URL": lazily("hooks"),
    "a command with a password": lazily(" -|--| auth "),
    "a social security number": lazily(r"-\d\d-\d{4}"),
}
_WORD_HINT = lazily(
    "pass|pw|secret|token|cred|key|phrase|_auth|sig|log(?:ged|ed)?[ -]?in|pin|otp|cv[vc]|code"
)
_PASSWORD_HINT = lazily("[!#$%^&*]")

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd|pw))"
_KEY = (
    r"(?:secret|token|credentials?|creds"
    r"|(?:api|access|private|licen[cs]e|signing|encryption|auth|secret|master)[ _-]?key)"
)
_ASSIGNED = lazily(
    rf"(?:{_PASSWORD}|{_KEY}|(?-i:_KEY|_PASS|_AUTH)|[?&](?:key|sig))"
    rf"(?:[\"'`]? ?=|:(?! )|[\"']: ) ?{_NOT_A_REFERENCE}[\"'`]?"
    r"(?!(?:true|false|none|null|str|string)\b|[\w.]+[(\[])[^\s\"'`=]{3}",
    re.I,
)
# Of which "password" is only the first word.
COMPOUND = (
    r"(?:managers?|auth\w*|hash\w*|resets?|fields?|polic\w+|protect\w*|prompts?|forms?|pages?"
    r"|column|inputs?|login|strength|length|validation|change|recovery|rules?|requirements?|flow"
    r"|hints?|standards?|limits?|budgets?)\b"
)
_PROSE = (
    r"(?:stored|kept|in|into|to|from|for|on|of|or|and|at|as|by|is|was|must|should|will|with|when"
    r"|not|never|always|only|still|now|too|the|a|an|be|required|hashed|optional|rotated|wrong"
    r"|incorrect|invalid|missing|empty|expired|set|sent|read|managed|encrypted|saved|changed|being"
    r"|that|really|very|quite|probably|already|somewhere|weak|different|stolen|hacked|leaked"
    rf"|compromised|forgotten|rejected|written|{COMPOUND})\b"
)
_GOES_ON = "|".join(sorted({*STOP_WORDS, "please", "later", "yesterday", "today", "since"}))
# A bare "secret" is more often a person's or a cook's.
NAMED_SECRET = r"(?:client|app|api|shared|jwt|webhook|signing|session|oauth|totp|aws) secret"
# A password can be any word, so one that is spelled out is withheld whatever it looks like.
_SPELLED = lazily(
    rf"\b(?:{_PASSWORD}|{NAMED_SECRET}|secret(?=: \S+$| for )|(?:seed|recovery) phrase)\b"
    r"(?: (?:for|to|of|on) [^,;:\n]{1,40}?)?(?: is| was|:| should be| will be)(?: now)?"
    rf" {_NOT_A_REFERENCE}(?!{_PROSE})\S"
    rf"|\b{_PASSWORD} (?:to (?:be )?(?!{_PROSE})\S+[.!]?$|{_NOT_A_REFERENCE}[\"'`]\S+[\"'`])"
    r"|\bas (?:the|my|our|a|your) (?:[\w-]+ ){0,2}pass(?:word|phrase|code)\b(?! [a-z]{5})"
    r"|\b(?:(?:with|uses?|using|try|enter|type) [\"'`]?(?:the |my |our )?|and "
    r"|(?:the|my|our) (?=password (?:(?=\S{4})\S*\d|\w+(?<!ly) (?:is|does|did|works))))"
    rf"password {_NOT_A_REFERENCE}(?!{_PROSE}|(?:{_GOES_ON})\b)\S",
    re.I,
)
_LINK = r"(?: (?:for|of) [^,;:\n]{1,40}?)?(?: is| was| to|:| =)?(?: now)? [\"'`]?"
_BESIDE_KEY = lazily(
    rf"(?:{_PASSWORD}|{_KEY}|\b(?:stripe|aws|openai|app|account|my) key)\b{_LINK}([^\s\"'`,;()]+)"
    rf"|\b(?:log|sign)(?:ged|ed)?[ -]?in\b[^.\n]{{0,40}}(?:with| /) [\"'`]?([^\s\"'`,;()]+)"
    rf"|(?<!\S)[\"'`]?([^\s\"'`,;()]+)[\"'`]? (?:as|is) (?:the|my"
    rf"|our) (?:\w+ )?{_KEY}\b(?! \w{{5}})",
    re.I,
)
_IS = "ist|lautet|es|est|é|è|er|är|jest|это"  # in other languages
_PIN = lazily(
    r"(?:\b(?:PIN|OTP|CVV|CVC)|(?i:\b(?:my|the|our|card|door) pin|(?:door|alarm|gate|2fa) code))"
    rf"(?: code| number)?{_LINK}\d{{3,8}}\b(?!\.\d)"
    rf"|(?:\bPIN(?: [^\W\d]+){{0,5}}|\b[Pp]in)(?: (?:is|was|{_IS})|:) \d{{4,8}}\b(?!\.\d)"
)
_NEAR_KEY = lazily(rf"\b(?:{_PASSWORD}|{_KEY}|pass|key)s?\b(?=((?: \S{{1,100}}){{1,3}}))", re.I)
# The word for a password in other languages, and the text in which its value may stand.
_FOREIGN_PASSWORD = lazily(
    r"(?:passwort|kennwort|mot de passe|contraseña|\bsenha|wachtwoord|hasło|пароль|密[码碼]"
    r"|パスワード|비밀번호)(?=(.{1,60}))",
    re.I,
)
_ALPHABETIC_WORD = lazily(r"[!#-&*+\--:<-_a-~\u00c0-\u04ff]+")
_LAST_WORD = lazily(rf"(?: (?:is|{_IS})|:) ([^\W\d]{{4,}})[.!]?\s*\Z")
_LETTERS_AND_DIGITS = lazily(r"(?<![\w.:-])(?=[a-z]*\d)[a-z][a-z\d]{7,}(?![\w-]|\.\w)", re.I)
_WORD = lazily(r"[^\s\"'`,;()]+")
_RUN = lazily(r"[A-Za-z\d+_=-]{20,}|[A-Za-z\d+/]{40,}")
_CARD = lazily(r"(?<![\w.-])[3-6](?:[ -]?\d){13,18}(?![\w-])")
_KNOWN_NAME = lazily(
    r"(?i:sha-?\d+|[a-z]{1,2}\d{3}|ed25519|argon2\w*|oauth2?|base64\w*|1password|aes-?\d+\S*"
    r"|\d[\d,.]*-?[a-z]{1,10}|v\d[\w.]*)|[A-Z]+(?:_[A-Z\d]+)+|[~./]\S*|\S+\.[a-z]{2,4}|\w+://\S+"
)
_HASH_OR_UUID = lazily(
    r"\b(?:[\da-f]{40}|[\da-f]{64}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\b", re.I
)
ODD_WORD = lazily(r"(?=[\w!#$%^&*@-]*\d)(?=[\w!#$%^&*@-]*[A-Za-z])\w[\w!#$%^&*@-]{4,}\w")
# What stands between spaces, without the punctuation around it. Quotes hold several words together.
_TOKEN = lazily(
    r"""(?:(?:(?<!\w)|(?<=-[pP]))(["'`])[^"'`\n]{1,200}\1|[^\s(])+?(?=[.,;:?)]{0,4}(?:\s|$))"""
)
_CLAUSE_END = lazily(r"[,;] | (?:and|but|so|for|on|at|in|there|before|after|when|because)\b")
_NEXT_STATEMENT = lazily(r"[,;]? (?:and|but|so|because) (?:I|[Mm]y|[Ww]e)\b")
_ANOTHER = lazily(r"(?i)\d|(?:\bone|\bcode|'s|\bmine|\bhers|\bhis) (?:is|was)\b")
_CHANGED = lazily(rf"(?i){_PASSWORD} from ")


def _shapes_for(folded: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    shapes = _COMPILED_SHAPES.items()
    return ((what, shape) for what, shape in shapes if _SHAPE_HINTS[what].search(folded))


def credential_in(text: str) -> str | None:
    """What sort of credential the text is recognised to hold, such as "a private key"."""
    folded = text.casefold()
    for what, shape in _shapes_for(folded):
        if shape.search(text):
            return what
    if _WORD_HINT.search(folded):
        if _SPELLED.search(text) or _PIN.search(text):
            return "a password or PIN"
        beside_key = ("".join(groups) for groups in _BESIDE_KEY.findall(text))
        if _ASSIGNED.search(text) or any(map(_could_be_value, beside_key)):
            return "the value of a password, key or token"
    if any(map(_is_card, _CARD.findall(text))):
        return "a card number"
    return None


def has_secret(text: str) -> bool:
    """A recognised credential, or a word that only looks like one.

    This is for text that nobody chose to store, where a lost line costs less than a leak. Commit
    hashes and UUIDs pass, unless the text calls them a key.
    """
    if credential_in(text) or any(_foreign_passwords(text)):
        return True
    rest = _HASH_OR_UUID.sub(" ", text)
    nearby = " ".join(_NEAR_KEY.findall(rest)) if _WORD_HINT.search(rest.casefold()) else ""
    if any(map(_could_be_value, _LETTERS_AND_DIGITS.findall(nearby))):
        return True
    if any(map(_looks_random, _RUN.findall(rest))):
        return True
    return bool(_PASSWORD_HINT.search(rest)) and any(map(_could_be_password, _WORD.findall(rest)))


def _foreign_passwords(text: str) -> Iterator[tuple[int, int]]:
    for named in _FOREIGN_PASSWORD.finditer(text):
        if spelled := _LAST_WORD.match(text, named.start(1)):
            yield spelled.span(1)
        words = _ALPHABETIC_WORD.finditer(text, *named.span(1))
        yield from (word.span() for word in words if _could_be_value(word[0]))


def _value_end(text: str, start: int, ends: re.Pattern[str]) -> int:
    """A password or a number may have several parts, and a second one often follows the first."""
    ending = ends.search(text, start)
    return len(text) if ending is None or _ANOTHER.search(text, ending.start()) else ending.start()


def _clauses(text: str, places: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Each of these places, which are in order, up to its clause's end. None is read twice."""
    reached = 0
    for start, end in places:
        if end > reached:
            reached = _value_end(text, end, _CLAUSE_END)
            yield start, reached


def _secret_places(text: str) -> Iterator[tuple[int, int]]:
    """A part of each value that `has_secret` finds."""
    folded = text.casefold()
    for _, shape in _shapes_for(folded):
        yield from ((match.end() - 1, match.end()) for match in shape.finditer(text))
    cards = (match.span() for match in _CARD.finditer(text) if _is_card(match[0]))
    yield from _clauses(text, cards)
    yield from _foreign_passwords(text)
    rest = _HASH_OR_UUID.sub(lambda match: " " * len(match[0]), text)
    yield from (match.span() for match in _RUN.finditer(rest) if _looks_random(match[0]))
    if _PASSWORD_HINT.search(rest):
        yield from (match.span() for match in _WORD.finditer(rest) if _could_be_password(match[0]))
    if _WORD_HINT.search(folded):
        yield from _named_places(text)


def _named_places(text: str) -> Iterator[tuple[int, int]]:
    """A part of each value that the text calls a password, a key or the like."""
    starts = [match.end() for match in (*_ASSIGNED.finditer(text), *_PIN.finditer(text))]
    reached = 0
    for match in _SPELLED.finditer(text):
        value = _TOKEN.search(text, match.end() - 1)
        if match[0].lower().startswith("as ") or value is None:  # the value came before
            yield 0, len(text)
        elif "phrase" in match[0].lower():  # it may have any words
            yield match.end() - 1, len(text)
        elif value[0].isalpha():
            if match.end() > reached:
                reached = _value_end(text, match.end(), _NEXT_STATEMENT)
                yield match.end() - 1, reached
        else:
            starts.append(match.end())
    yield from _clauses(text, ((end - 1, end) for end in sorted(starts)))
    if changed := _CHANGED.search(text):
        yield changed.end(), len(text)
    if _NEAR_KEY.search(text) or _BESIDE_KEY.search(text):
        yield from (match.span() for match in _WORD.finditer(text) if _could_be_value(match[0]))


def secret_values(sentence: str) -> list[tuple[int, int]]:
    """Where the secrets of a sentence start and end, in order. Each is made of whole words."""
    places = sorted(_secret_places(sentence), reverse=True)
    reached = 0  # the furthest end of the places that start before the token's end
    values: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(sentence):
        while places and places[-1][0] < token.end():
            reached = max(reached, places.pop()[1])
        if token.start() < reached and token[0].strip(".,;:?)"):
            is_next = bool(values) and not sentence[values[-1][1] : token.start()].strip(" ,;:")
            values.append((values.pop()[0] if is_next else token.start(), token.end()))
    return values


def _could_be_password(word: str) -> bool:
    """What password rules ask for, and names, paths and versions do not have all at once."""
    if len(word) < 8 or not _PASSWORD_HINT.search(word):
        return False
    classes = ("[a-z]", "[A-Z]", r"\d", r"[!#$%^&*]\w|\d[!#$%^&*]")
    plain = re.search(r"[/=<{]|\.\w|^\W|\*\*|#L?\d+$", word)
    return not plain and all(re.search(each, word) for each in classes)


def _could_be_value(word: str) -> bool:
    """For the word beside "token" or "password": one that is neither prose nor a known name."""
    word = word.rstrip(".!?:").strip("*_")
    if len(word) < 6 or word[0] in "$<{" or _KNOWN_NAME.fullmatch(word):
        return False
    if word.isdigit():
        return len(word) >= 8
    odd = re.search(r"\d|.[!@#$%^&*].", word) and re.search(r"[A-Za-z\u0400-\u04ff]", word)
    return bool(odd) or (len(word) >= 20 and _looks_random(word))


def _looks_random(run: str) -> bool:
    """Names change between lower case, upper case and digits now and then; keys do all the time."""
    if all(len(part) < 12 for part in run.replace("_", "-").split("-")):
        return False
    classes = run.translate({ord(c): _class_of(c) for c in set(run)})
    changes = sum(classes.count(left + right) for left, right in permutations("aA0", 2))
    return changes > len(run) * (0.25 if "0" in classes else 0.45)


@lru_cache(maxsize=1024)
def _class_of(character: str) -> str | None:
    if not character.isalnum():
        return None
    return "0" if character.isdigit() else "a" if character.islower() else "A"


def _is_card(number: str) -> bool:
    digits = [int(c) for c in reversed(number) if c.isdigit()]
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0
