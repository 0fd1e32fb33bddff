"""Whether a text holds a credential. It errs towards yes: a lost preference can be said again."""

import re
from itertools import pairwise

_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|\b(?:sk|pk|rk)[-_](?:live|test|ant|proj|or)[-_][\w-]{4,}|\bsk-[\w-]{8,}"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|whsec_|shp[a-z]{2}_|gsk_"
    r"|dop_v1_|AIza|ya29\.|SG\.)(?=[\w.-]*[A-Z\d]|[a-z]{16})[\w.-]{10,}"
    r"|\b(?:AKIA|ASIA)[A-Z\d]{12,}"
    r"|\beyJ[\w-]{8,}\.[\w-]{4,}"
    r"|://[^\s/:@]*:[^\s@]+@|hooks\.slack\.com/\S|/api/webhooks/\S"
    r"|(?i:\b(?:bearer|basic) (?=\S*[\d=])[\w.~+/=-]{8,})"
    r"|(?:-u|--user) \S+:\S+|\b(?:mysql|sshpass)\b.* -p ?\S"
    r"|\b\d{3}-\d\d-\d{4}\b"
)
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|credentials?|creds"
    r"|(?:api|access|private|licen[cs]e|signing|encryption|auth|secret)[ _-]?key"
    r"|(?<![a-z])(?:pin|otp|cvv|pw|pass|key|(?:log|sign)[ -]?in|sig))"
)
_ASSIGNED = re.compile(rf"{_NAME}[\"'`]? ?(?:=|:(?! )) ?[\"'`]?(?![$<{{])[^\s\"'`]{{3}}", re.I)
_NAMED = re.compile(rf"{_NAME}s?(?![a-z])", re.I)
# A password can be any word, so one that is spelled out is withheld whatever it looks like.
_SPELLED = re.compile(
    r"\b(?:pass(?:word|wd|phrase|code)|pwd|pw|secret|(?:seed|recovery) phrase)\b"
    r"(?:(?: (?:for|to|of|on) [^,;:]{1,40}?)?(?: is| was|:| should be| will be| to(?: be)?)"
    r" (?!(?:stored|kept|in|required|hashed|optional|rotated|the|a|an|be)\b)\S| [\"'`])"
    r"|\b(?:as|for) (?:the|my|our|a|your) (?:[\w-]+ ){0,2}pass(?:word|phrase|code)\b(?! [a-z]{5})"
    r"|\b(?:with|use|using|and|the|my|our) password (?!manager|auth|hash|reset|field|polic|protect"
    r"|(?:in|into|to|from|for|on|of|or|and|is|must|should|with|when|prompt|form|page|column)\b)\S",
    re.I,
)
_WORD = re.compile(r"[^\s\"'`,;()]+")
_RUN = re.compile(r"[A-Za-z\d+_=-]{20,}|[A-Za-z\d+/]{40,}")
_CARD = re.compile(r"(?<!\d)\d(?:[ -]?\d){12,18}(?!\d)")
_VERSIONED = re.compile(r"(?i:sha-?\d+|[a-z]{1,2}\d{3}|ed25519|argon2\w*|oauth2?|base64|1password)")


def has_secret(text: str) -> bool:
    if _SHAPES.search(text) or _ASSIGNED.search(text) or _SPELLED.search(text):
        return True
    if any(map(_looks_random, _RUN.findall(text))) or any(map(_is_card, _CARD.findall(text))):
        return True
    if any(map(_could_be_password, _WORD.findall(text))):
        return True
    return bool(_NAMED.search(text)) and any(map(_could_be_value, _WORD.findall(text)))


def _could_be_password(word: str) -> bool:
    """What password rules ask for, and names, paths and versions do not have all at once."""
    classes = ("[a-z]", "[A-Z]", r"\d", r"[!#$%^&*]\w|\d[!#$%^&*]")
    plain = re.search(r"[/=<{]|\.\w|^\W", word)
    return len(word) >= 8 and not plain and all(re.search(each, word) for each in classes)


def _could_be_value(word: str) -> bool:
    """For a text that speaks of a credential: a word that is neither prose nor a known name."""
    word = word.rstrip(".!?:")
    if word.isdigit():
        return len(word) >= 4
    odd = re.search(r"\d|.[!@#$%^&*].", word) and re.search(r"[A-Za-z]", word)
    return len(word) >= 6 and bool(odd) and not _VERSIONED.fullmatch(word)


def _looks_random(run: str) -> bool:
    """Names change between lower case, upper case and digits now and then; keys do all the time."""
    classes = [(c.islower(), c.isdigit()) for c in run if c.isalnum()]
    changes = sum(left != right for left, right in pairwise(classes))
    digits = any(digit for _, digit in classes)
    return changes > len(run) * (0.25 if digits else 0.45)


def _is_card(number: str) -> bool:
    digits = [int(c) for c in reversed(number) if c.isdigit()]
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0
