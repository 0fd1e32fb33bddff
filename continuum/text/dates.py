"""The dates that a text names, written out or relative to now, as spans of time.

A `zone` is a time zone's name or an offset such as "+02:00". Without one, days are UTC's.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from continuum.text.patterns import lazily

_NAMES = "january february march april may june july august september october november december"
MONTHS = tuple(_NAMES.split())
_MONTHS = {name[:3]: number for number, name in enumerate(MONTHS, start=1)}
_MONTH = "|".join([*MONTHS, "sept", *_MONTHS])
_DAY = r"\d{1,2}(?!\d)"
_WRITTEN = re.compile(
    rf"\b(?:(?P<before>{_DAY})(?:st|nd|rd|th)?\s+(?:of\s+)?)?(?P<month>(?a:{_MONTH}))\b\.?"
    rf"(?:\s+(?P<after>{_DAY})(?:st|nd|rd|th)?\b)?(?:,?\s*(?:of\s+)?(?P<year>\d{{4}})\b)?",
    re.IGNORECASE,
)
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?(?!\d)")
_PREPOSITION = re.compile(
    r"\b(?:in|during|of|since|last|this|early|late|mid)[\s-]+$", re.IGNORECASE
)
_ALSO_WORDS = frozenset({"may", "MAY", "march", "mar", "dec", "sep", "oct"})
_BEFORE_A_DAY = re.compile(r"\b(?:on|by|since|until|from|before|after)\s+$")
_ORDINAL = re.compile(r"\d(?:st|nd|rd|th)\b|\d\s+of\b")
_CLAUSE_END = re.compile(r"\s*(?:[?.!,;]|$)")
_MOST_YEARS = 30
_MOST_SPANS = 400  # each costs a pass over the entries
_LOOK_BACK = 40

Span = tuple[float, float]

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = f"(?a:{'|'.join(_WEEKDAYS)})"  # ASCII, or a dotless i would match
_COUNTED = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_COUNTED.split(), start=1)}
_NUMBERS |= {"a": 1, "a couple of": 2, "a few": 3, "few": 3}

_COUNT = rf"\d{{1,3}}|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))}"
_UNIT = "hour|day|week|month|year"
_HINT = re.compile(
    "day|night|week|month|year|hour|this |tomorrow"
)  # rules out most queries, quickly
_RELATIVE = re.compile(
    rf"""\b(?:
        (?P<day>(?:the\ )?day\ before\ yesterday|yesterday|last\ night|today|tonight
            |(?:the\ )?day\ after\ tomorrow|tomorrow
            |this\ (?:morning|afternoon|evening))
        | (?P<ago>{_COUNT.replace(" ", "[ ]")})\ (?P<ago_unit>{_UNIT})s?\ ago
        | (?:past|last)\ (?P<recent>{_COUNT.replace(" ", "[ ]")})\ (?P<recent_unit>{_UNIT})s
        | (?:past|the\ last)\ (?P<one_unit>{_UNIT})(?!\ of)
        | (?:(?<=the\ )next|coming)\ (?P<coming>{_COUNT.replace(" ", "[ ]")})
            \ (?P<coming_unit>{_UNIT})s
        | in\ (?P<ahead>{_COUNT.replace(" ", "[ ]")})\ (?P<ahead_unit>day|week|month)s?
        | (?:(?P<week>last|this|next)\ week,?\ (?:on\ )?(?P<weekday>{_WEEKDAY}))
        | (?:on\ )?(?P<weekday2>{_WEEKDAY})\ (?:of\ )?(?P<week2>last|this|next)\ week
        | (?P<which>last|this|next|coming|on(?=\ \w+day))
            \ (?P<name>{_WEEKDAY}|weekend|week|month|year)(?!\ of)
        | (?P<bare>{_WEEKDAY})
    )\b(?:'s)?""",
    re.VERBOSE | re.IGNORECASE,
)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|said|told|\w\w+[^e\W]ed)\b", re.IGNORECASE)
_DID = (
    r"(?:(?:did|was|were|had)(?:n.?t)?|said|told|\w\w+[^e\W]ed|went|came|saw|met|got|took|made|ran"
    r"|ate|bought|left|died|broke|fell|lost|won(?!\St)|sold|flew|drove|spoke|wrote|began|gave|quit"
    r"|sent|paid|found|knew|became|spent|built|caught)\b"
)
_TOLD_AS_PAST = re.compile(rf"(?i)\b(?:since\b|{_DID})")
_PLANNED = re.compile(
    r"(?i)\b(?:will|going to|is|are|am|until|till|by|due|booked|scheduled|planned|moved to)\b"
    r"|['\u2019](?:ll|m|re)\b|\bgetting married"
)
_ASKS_FOR_PLANS = re.compile(r"(?i)\b(?:is|are|am|will|have|anything|plans?|wh\w+['\u2019]?s)\b")
_RECURS = re.compile(r"(?i)\b(?:every|each|always|usually|never)\b")
_YEAR = r"(?:(last|this|next) year|in ((?:19|20)\d\d))\b"
_YEAR_BEFORE = re.compile(rf"(?i)\b{_YEAR},? (?:on )?(?:the )?\Z")
_YEAR_AFTER = re.compile(rf"(?i),? (?:of )?{_YEAR}")
_YEARLY = re.compile(r"(?i)\b(?:(?:every|each) year|annually|yearly)\b")
_ANY_YEAR = re.compile(
    r"(?i)\b(?:born|died|passed away|(?:got|were) married|years? ago|(?:last|next) year"
    r"|(?:19|20)\d\d|(?:birthday|anniversary)(?! (?:is )?(?:party|coming|scheduled)))\b"
)
_UP_TO = ("until ", "till ", "through ")
_DID_UNTIL = re.compile(
    rf"(?i)\b(?:i|we) (?:never )?{_DID}(?!(?: \w+)? to\b)(?: (?!so |and |but )\S+){{0,8}}"
    rf"(?<!,) (?:until|till?)\b|\b(?:until|till?)(?: \w+){{1,2}},? (?:i|we) (?:never )?{_DID}"
)
_WEEKDAY_RANGE = re.compile(rf"(?i)\b({_WEEKDAY})(?: (?:to|through|until|till?|-) |-){_WEEKDAY}\b")
_WEEK = re.compile(r"(?i)\b(last|this|next) week\b")
_ONCE = re.compile(
    r"(?i)\b(?:will|ll be|away|a?m (?:\w+ing|in|on)|(?:this|next) \w+day|\w+day (?:until|till))\b"
)
# Words around a relative date that make it another day, as in "a week from Friday".
_SHIFT = lazily(
    rf"(?<!for )\b({_COUNT}) (day|week|fortnight)s? (from|after|before|(?<!day )(?<!days )on) \Z"
)
_COUNTED_FROM = lazily(r"\b(?:day|night|week|weekend|month|year)s? (?:from|after|before|ago) \Z")
_OTHER_WEEKDAY = lazily(
    r"\b(?:the|that|following|previous|first|second|third|fourth|good|black|easter|cyber|palm) \Z"
)
_OTHER_WEEK = lazily(
    r"(?i) (?:(?:after|before) (?:next|last|that|(?-i:[A-Z]))|week\b|but one|(?:of|in) "
    rf"(?:(?:the|next|last|each) (?:month|year)|{_MONTH})\b)"
)
_DAY_NUMBER = lazily(r",? (?:the )?(\d\d?)(?:st|nd|rd|th)\b(?! (?:floor|grade|time))")
_CLAUSE = re.compile(r"[^.!?;\n]+")
_READ_FOR_DATES = 20_000  # characters of one text
_BACK = {"last": 1, "next": -1, "coming": -1}
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 31, "year": 366}


@lru_cache(maxsize=256)
def zone_of(zone: str | None) -> tzinfo:
    """Raises `KeyError`, `ValueError` or `OSError` for what is no time zone."""
    if zone is None:
        return UTC
    if zone.startswith(("+", "-")):
        return datetime.strptime(zone, "%z").tzinfo or UTC
    return ZoneInfo(zone)


def day(at: float, zone: str | None = None) -> date:
    """The calendar's day at a time, which is in seconds since the epoch."""
    try:
        return datetime.fromtimestamp(at, zone_of(zone)).date()
    except (OverflowError, ValueError):  # the zone moves it out of the years 1 to 9999
        return datetime.fromtimestamp(at, UTC).date()


def _span(year: int, month: int, day: int | None, zone: str | None) -> list[Span]:
    try:
        start = datetime(year, month, day or 1, tzinfo=zone_of(zone))
        end = start + timedelta(1) if day else (start + timedelta(32)).replace(day=1)
    except (ValueError, OverflowError):
        return []  # it only looked like a date
    return [(start.timestamp(), end.timestamp())]


def may_name(query: str) -> bool:
    return bool(_ISO.search(query) or _WRITTEN.search(query))


def _is_date(match: re.Match[str]) -> bool:
    """Whether the words around a month's name show it to be one: "worker 3 may crash" has none."""
    if match["year"]:
        return True
    before = _before(match)
    has_day = bool(match["before"] or match["after"])
    introduced = _PREPOSITION.search(before) is not None
    if match["month"] not in _ALSO_WORDS:
        return has_day or introduced
    ends_clause = _CLAUSE_END.match(match.string, match.end()) is not None
    if has_day:
        return ends_clause or bool(_ORDINAL.search(match[0]) or _BEFORE_A_DAY.search(before))
    return introduced and (ends_clause or not before.endswith(("this ", "last ")))


def named(query: str, earliest: float, latest: float, zone: str | None = None) -> list[Span]:
    """A date without a year stands for that date in each year from `earliest` to `latest`."""
    spans = []
    for year, month, day in _ISO.findall(query):
        spans += _span(int(year), int(month), int(day) if day else None, zone)
    for match in _WRITTEN.finditer(query):
        day, year = match["before"] or match["after"], match["year"]
        if _is_date(match):
            first, last = (datetime.fromtimestamp(at, UTC).year for at in (earliest, latest))
            years = [int(year)] if year else range(max(first, last - _MOST_YEARS), last + 1)
            for each in years:
                month = _MONTHS[match["month"][:3].lower()]
                spans += _span(each, month, int(day) if day else None, zone)
    return list(dict.fromkeys(spans))[:_MOST_SPANS]


class Relative(NamedTuple):
    spans: list[Span]
    rest: str  # the query without the words that name them
    over: bool  # whether it asks what happened then, unlike "What is the weather today?"


def may_be_relative(text: str) -> bool:
    return _HINT.search(text.lower()) is not None and _RELATIVE.search(text) is not None


def relative(query: str, now: float, zone: str | None = None) -> Relative | None:
    if not may_be_relative(query):
        return None
    clock = datetime.fromtimestamp(now, zone_of(zone))
    past_tense = _PAST_TENSE.search(query) is not None
    spans = []
    for match in _RELATIVE.finditer(query):
        # "Do I swim on Tuesday?" may mean every Tuesday.
        is_one_day = (past_tense or _ASKS_FOR_PLANS.search(query)) and not _RECURS.search(query)
        if is_one_day or not _names_a_weekday_alone(match):
            past = looks_back(query)
            if meant := _as_qualified(match, *_resolved(match, clock, past=past), past=past):
                spans.append((meant.start.timestamp(), meant.end.timestamp()))
    if not spans:
        return None
    over = past_tense or all(start < now - 86400 for start, _ in spans)
    return Relative(list(dict.fromkeys(spans)), _RELATIVE.sub(" ", query), over)


class Mention(NamedTuple):
    """The characters of a text that name some days, and the first and the last of those."""

    start: int
    end: int
    first: date
    last: date


def mentioned(text: str, at: float, zone: str | None = None) -> tuple[Mention, ...]:
    """The days that a text names, as someone meant them who said it at this time."""
    text, found = text[:_READ_FOR_DATES], list[Mention]()
    is_relative, has_digit = _HINT.search(text.lower()), re.search(r"\d", text)
    if not (is_relative or has_digit) or not 1001 < day(at).year < 8999:
        return ()
    clock = datetime.fromtimestamp(at, zone_of(zone))
    for clause in _CLAUSE.finditer(text):
        has_date = re.search(r"\d", clause[0]) is not None
        written = list(_written_days(text, clause, clock.date())) if has_date else []
        found += written
        if is_relative and _HINT.search(clause[0].lower()):
            found += _relative_days(text, clause, clock, dated=bool(written))
    return tuple(sorted(found))


def _relative_days(
    text: str, clause: re.Match[str], clock: datetime, *, dated: bool
) -> Iterator[Mention]:
    past, recurs = looks_back(clause[0]), _RECURS.search(clause[0])
    run, week = _WEEKDAY_RANGE.search(clause[0]), _WEEK.search(clause[0])
    # "Monday through Friday" is every week's, unless the words show that it happens once.
    is_routine = run and not week and (recurs or not _ONCE.search(clause[0]))
    for match in _RELATIVE.finditer(text, *clause.span()):
        is_alone = _names_a_weekday_alone(match)
        # "Friday 3 May" is one day, and "every Friday" is none. "Until Friday, never" has one.
        if is_alone and (dated or is_routine or (recurs and not _before(match).endswith(_UP_TO))):
            continue
        if past and match["ahead"] and _TOLD_AS_PAST.search(_before(match)):
            continue  # "I did it in two days"
        if is_alone and run:
            since = _period("week", _BACK.get(week[1].lower(), 0), clock)[0] if week else clock
            since += timedelta((_WEEKDAYS.index(run[1].lower()) - since.weekday()) % 7)
            start, end = _resolved(match, since, past=False)
        else:
            start, end = _resolved(match, clock, past=past)
        if meant := _as_qualified(match, start, end, past=past):
            yield Mention(*meant.words, meant.start.date(), (meant.end - timedelta(0, 1)).date())


class _Meant(NamedTuple):
    words: tuple[int, int]
    start: datetime
    end: datetime


def _as_qualified(
    match: re.Match[str], start: datetime, end: datetime, *, past: bool
) -> _Meant | None:
    """The days that the match means with the words around it. None if those leave doubt."""
    text, before, is_one_day = match.string, _before(match), end - start == timedelta(1)
    is_weekday = is_one_day and not (match["day"] or match["ago"] or match["ahead"])
    if is_weekday and (number := _DAY_NUMBER.match(text, match.end())):
        for shift in (timedelta(weeks=-n if past else n) for n in range(5)):
            if (start + shift).day == int(number[1]):
                return _Meant((match.start(), number.end()), start + shift, end + shift)
        return None
    if is_one_day and (moved := _SHIFT.search(before)):
        shift = timedelta(_number(moved[1]) * _DAYS.get(moved[2], 14))
        shift *= -1 if moved[3] == "before" else 1
        return _Meant((match.start() - len(moved[0]), match.end()), start + shift, end + shift)
    is_another = _OTHER_WEEKDAY.search(before) or _OTHER_WEEK.match(text, match.end())
    if (is_weekday and is_another) or _COUNTED_FROM.search(before):
        return None
    return _Meant(match.span(), start, end)


def has_ended(clause: str) -> bool:
    """Whether its "until" tells of the past, as in "I didn't know until today"."""
    return _DID_UNTIL.search(clause) is not None


def _written_days(text: str, clause: re.Match[str], today: date) -> Iterator[Mention]:
    """A date names no day unless its year is stated beside it, or the tense settles it."""
    for match in _ISO.finditer(text, *clause.span()):
        with suppress(ValueError):
            named = date.fromisoformat(match[0])
            yield Mention(*match.span(), named, named)
    is_yearly, reach, is_over = _YEARLY.search(clause[0]), _reach(clause[0]), has_ended(clause[0])
    for match in _WRITTEN.finditer(text, *clause.span()):
        number = match["before"] or match["after"]
        if not (number and _is_date(match)):
            continue
        year, month = _stated_year(match, today), _MONTHS[match["month"][:3].lower()]
        within = range(-14, 352) if _before(match).endswith(_UP_TO) and not is_over else reach
        for each in [year] if year else range(today.year - 1, today.year + 2):
            with suppress(ValueError):
                named = date(each, month, int(number))
                if year or (not is_yearly and (named - today).days in within):
                    yield Mention(*match.span(), named, named)
                    break


def _stated_year(match: re.Match[str], today: date) -> int | None:
    if match["year"]:
        return int(match["year"])
    said = _YEAR_AFTER.match(match.string, match.end()) or _YEAR_BEFORE.search(_before(match))
    if said and said[1]:
        return today.year - _BACK.get(said[1].lower(), 0)
    return int(said[2]) if said else None


def _reach(clause: str) -> range:
    """How many days ahead a date without a year may lie. One that is further off is in doubt."""
    if _ANY_YEAR.search(clause):
        return range(0)
    if looks_back(clause):
        return range(-275, 1)  # "I bought tickets for 3 May" is hardly eleven months ago
    return range(-90, 91) if _TOLD_AS_PAST.search(_PLANNED.sub("", clause)) else range(-30, 305)


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _LOOK_BACK) : match.start()].lower()


def looks_back(clause: str) -> bool:
    return bool(_TOLD_AS_PAST.search(clause)) and not _PLANNED.search(clause)


def _names_a_weekday_alone(match: re.Match[str]) -> bool:
    return bool(match["bare"]) or (match["which"] or "").lower() == "on"


def _resolved(match: re.Match[str], clock: datetime, *, past: bool) -> tuple[datetime, datetime]:
    """`past` decides which Tuesday "on Tuesday" is."""
    said = {name.rstrip("2"): words.lower() for name, words in match.groupdict().items() if words}
    if "day" in said:
        back = 2 if "before" in said["day"] else int(said["day"] in ("yesterday", "last night"))
        ahead = ("tomorrow" in said["day"]) + ("after " in said["day"])
        return _period("day", back - ahead, clock)
    if "ago" in said:
        return _ago(said["ago_unit"], _number(said["ago"]), clock)
    if "ahead" in said:
        count, unit = _number(said["ahead"]), said["ahead_unit"]
        if unit == "month":
            return _period(unit, -count, clock)
        return _period("day", -count * int(_DAYS[unit]), clock)
    if "coming" in said:
        return clock, clock + timedelta(_DAYS[said["coming_unit"]] * _number(said["coming"]))
    if unit := said.get("recent_unit") or said.get("one_unit", ""):
        days = _DAYS[unit] * _number(said.get("recent", "one"))
        return clock - timedelta(days), clock + timedelta(seconds=1)
    which = said.get("which") or said.get("week", "on")
    name = said.get("name") or said.get("weekday") or said["bare"]
    back = _BACK.get(which, 0)
    if name in _DAYS:
        return _period(name, back, clock)
    if name == "weekend":
        monday, _ = _period("week", -1 if which == "coming" else back - 1, clock)
        return monday - timedelta(2), monday
    since = clock.weekday() - _WEEKDAYS.index(name)  # in days, within this week
    if "week" in said:
        return _period("day", since + 7 * back, clock)
    if which == "last" or (past and back == 0):
        return _period("day", since % 7 or 7 * (which == "last"), clock)
    ahead = -since % 7
    # Nobody calls today or tomorrow "next Friday".
    return _period("day", -ahead - 7 * (which == "next" and ahead < 2), clock)


def _number(count: str) -> int:
    return int(count) if count.isdigit() else _NUMBERS.get(count, 1)


def _period(unit: str, back: int, clock: datetime) -> tuple[datetime, datetime]:
    """The calendar's day, week (from Monday), month or year, so many before the present one."""
    today = clock.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit == "day":
        start = today - timedelta(back)
        return start, start + timedelta(1)
    if unit == "week":
        start = today - timedelta(today.weekday() + 7 * back)
        return start, start + timedelta(7)
    if unit == "month":
        year, month = divmod(12 * today.year + today.month - 1 - back, 12)
        start = today.replace(year=year, month=month + 1, day=1)
        return start, (start + timedelta(32)).replace(day=1)
    start = today.replace(year=today.year - back, month=1, day=1)
    return start, start.replace(year=start.year + 1)


def _ago(unit: str, count: int, clock: datetime) -> tuple[datetime, datetime]:
    """People round: "two months ago" is that month, or within a week of the same day in it."""
    if unit == "hour":
        return clock - timedelta(hours=count + 1), clock - timedelta(hours=count - 1)
    start, end = _period(unit, count, clock)
    if unit == "day":
        return start, end
    this_start, _ = _period(unit, 0, clock)
    then = start + (clock - this_start)
    margin = timedelta(_DAYS[unit] / 4)
    return min(start, then - margin), max(end, then + margin)
