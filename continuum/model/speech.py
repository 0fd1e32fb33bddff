"""What is known about something that was said: on which days, in whose voice, and about when.

Frames and dates are worked out from an entry's text, and not stored. So they stay right when the
text is edited or cut, and entries from earlier releases have them too.
"""

from datetime import date
from functools import lru_cache

from continuum.model import turns
from continuum.model.entry import Scope
from continuum.model.record import Record, Viewpoint
from continuum.text import dates, frames
from continuum.text.dates import Mention
from continuum.text.frames import Frame

# These tags of findings are part of the stored format.
RULE = "rule"  # it is shared, and holds for everyone
CONVERSATION = "conversation"  # it holds only in the session in which it was said
TIME_ZONE = "zone"  # the mark that holds a profile's, which is exported and erased with the others
_CACHED_LENGTH = 4000  # characters; with the number of texts, this bounds the cache's memory
_cached_dates = lru_cache(maxsize=16_384)(dates.mentioned)


def day_of(record: Record) -> date:
    """The day on which it was last said, in the speaker's time zone."""
    return dates.day(record.said, record.zone)


def days_said(record: Record) -> tuple[date, ...]:
    """The days on which a finding was said, oldest first."""
    return tuple(sorted({dates.day(time, record.zone) for time in (*record.repeats, record.said)}))


def times_said(record: Record) -> int:
    return len(record.repeats) + 1


def is_rule(record: Record) -> bool:
    """Whether it binds all who see it. What one person said in shared memory is about them."""
    overheard = record.is_turn or turns.EXTRACTED in record.tags
    return record.scope is not Scope.SHARED or not overheard or RULE in record.tags


def holds_in(record: Record, viewpoint: Viewpoint) -> bool:
    """False for a rule that was made for another conversation."""
    is_bound = CONVERSATION in record.tags and turns.EXTRACTED in record.tags
    return not is_bound or record.session == viewpoint.session


def frames_of(record: Record) -> tuple[Frame, ...]:
    """The ranges of a user's turn that are not in their own voice. Other entries have none."""
    if not (record.is_turn and record.by_user):
        return ()
    text = record.content
    if record.frame is not None:
        return (Frame(0, len(text), record.frame),)
    return frames.frames(text)


def dates_of(record: Record) -> tuple[Mention, ...]:
    """The days that a turn or a finding names, as its speaker meant them at the time."""
    if not (record.is_turn or turns.EXTRACTED in record.tags):
        return ()
    mentioned = _cached_dates if len(record.content) <= _CACHED_LENGTH else dates.mentioned
    return mentioned(record.content, record.said, record.zone)
