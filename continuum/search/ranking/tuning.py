"""The ranker's tuned values. Each group names the benchmark to run after changing one of them.

To add a signal, compute it in `signals.measure`, or in `conversations.measure` if it comes from
the turns around an entry, and give it a row in `WEIGHTS`.
"""

# Each signal's weight for an entry that stands alone, with an embedder and without, and then the
# same for a turn of a conversation. `make bench-tuning` fits them.
WEIGHTS = {
    "keyword": (3.2, 5.2, 0.7, 2.5),
    "meaning": (7.6, 0.0, 4.4, 0.0),
    "label": (1.5, 2.0, 0.0, 0.0),
    "named": (15.0, 15.0, 15.0, 15.0),
    "author": (3.0, 2.5, 2.2, 2.2),
    "date": (6.0, 4.0, 3.4, 3.4),
    "soon_after": (1.0, 0.7, 0.5, 0.5),
    "brief": (0.5, 0.5, 1.8, 1.7),
    "substance": (1.1, 0.0, 0.0, 0.0),
    "statement": (0.0, 0.0, 0.3, 0.3),
    "specific": (0.3, 0.2, 0.2, 0.2),
    "dated": (0.1, 0.2, 0.0, 0.1),
    "when": (1.0, 1.6, 1.7, 1.7),
    "amount": (0.9, 1.9, 0.8, 1.0),
    "remark": (1.8, 1.4, 0.1, 0.2),
    "personal": (1.1, 0.8, 0.4, 0.4),
    "speaker": (3.0, 2.0, 1.8, 1.6),
    "nearby": (0.0, 0.0, 2.1, 2.2),
    "topic": (0.0, 0.0, 0.8, 0.8),
    "conversation": (0.0, 0.0, 2.3, 1.4),
    "answer": (0.0, 0.0, 1.7, 2.3),
    "thread": (0.0, 0.0, 1.1, 1.4),
    "reply": (0.0, 0.0, 0.7, 0.9),
    "opening": (0.0, 0.0, 1.9, 1.3),
    "complete": (0.0, 1.5, 2.0, 2.0),
    "leading": (0.0, 0.0, 0.5, 0.5),
}

# How keywords, meaning and priors combine: `make bench-recall`.
KEYWORD_SHARE, MEANING_SHARE = 0.4, 0.6  # of how well an entry matches
LONE_WORD = 0.25  # what one shared word out of several is worth beside a trusted model
FAIR_MATCH = 0.5  # a match this good, where the best is 1, has its priors in full
NUDGE = 0.01  # the share of a score that use, recency and kind decide
RESULTS = 0.08  # the share of a score that the results of decisions can add or take, at most

# Conversations: `make bench-recall`, on its chats and conversations.
OPENING = (0.6, 0.3, 0.18, 0.1)  # the signal `opening`, for a conversation's first turns
WORDY = 0.7  # an author whose turns are this long on average answers, and does not chat
MATCHED_TURNS = 100  # the best turns, which are put on one scale with other entries

# A prompt's order, by whose words an entry holds: `make quality` and `make bench-changes`. The
# search's score knows the turns around a turn, which tells much in a talk between people, and
# little in one with an assistant. A bias keeps every sum above 0.
PROMPT_SIGNALS =    ("score", "nearness", "words", "worth", "sequel", "bias")  # fmt: skip
PROMPT_WEIGHTS = {
    "note":         (3.7,     5.5,        1.5,     1.5,     8.0,      2.4),
    "user":         (3.7,     5.5,        1.5,     2.0,     8.0,      2.4),
    "among people": (11.0,    1.5,        0.9,     0.5,     0.0,      2.4),
    "reply":        (3.7,     5.5,        1.5,     0.0,     0.0,      0.1),
}  # fmt: skip
REPLIES_WANTED = 8.0  # what replies gain when the task asks what the assistant said
CHATTER_IN_A_POOL = 3  # one hit in so many may be chatter, while there is anything else
ANSWERED = 30  # the best hits, which bring along the answers to their questions
FOLLOWED = 12  # the best hits, whose sequels rise
FOCUS = 0.8  # how fast a hit's say in what counts as a sequel falls with its fit
OWN_SEQUEL = 0.6  # what each of those hits counts as its own sequel

# A prompt's search in a large memory: `make quality`, with `SHORTLIST_FROM` at 0.
SHORTLISTED = 3  # rows for each hit that is asked for
SHORTLIST_FROM = 40  # times as many rows as those
SHORTLIST_WORTH = 0.25  # what full worth adds to the match of a turn
SHORTLIST_DATE = 0.4  # what the right date adds to a row's match, where the best is about 1

# Whether anything is related to a query: `make bench-notes`.
FLOOR = 0.3  # the cosine of unrelated texts, for an embedder that names none
COVERAGE = 0.6  # the share of a query's term weight that alone shows a relation
CLOSE = 0.5  # the share of a query's term weight that makes a match close
# Shares of a model's floor that are enough: among few entries, for several together, and once
# another entry is related. The last is a range, and rises with that entry's cosine.
FLOOR_AMONG_FEW, FEW = 0.9, 100
FLOOR_OF_SEVERAL, SEVERAL = 0.8, 5
FLOOR_BESIDE_A_HIT = (0.6, 0.85)

# Changed values and rewordings: `make bench-changes`.
CHANGED_VALUE = 0.6  # the share of terms that an entry keeps when only a value in it changes
# What the first rewording of a fact keeps of its score, and what further ones keep. The first may
# yet be a correction.
KEPT = (0.85, 0.35)
KEPT_BY_A_COPY = 0.5  # the very same words under another key may be another event
# How far the cosine of two rewordings lies from the model's floor towards 1: 0.75 for MiniLM.
ALIKE = 0.65
# A model that names no floor only picks the pairs whose terms are worth comparing.
MAYBE_ALIKE = 0.55
SHARED_TERMS = 0.75  # the share of terms that such a pair must have in common
