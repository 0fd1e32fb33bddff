"""Tells greetings and thanks from messages that say or ask something."""

import re
from functools import lru_cache

from continuum.text import terms as analyzer

_LONGEST = 120  # characters
_ENQUIRY = re.compile(r"(?i)\b(?:wh(?:at(?!.?s up)|o|en|ere|ich|y)|my)\b|\bi\b[^.!]*\?")
_PLEASANTRIES = frozenset(
    analyzer.terms(
        """hi hello hey hiya howdy yo greetings good morning afternoon evening night day today going
        thanks thank thx ty cheers appreciate appreciated much lot welcome bye goodbye see later
        soon talk take care ok okay k alright yes yeah yep nope sure right fine well great nice cool
        awesome perfect wonderful excellent lovely amazing interesting wow oh ah hm hmm haha lol
        sorry please worries problem got get makes sense sounds noted understood really helpful help
        hope glad hear meet things everything friend 👍 🙏 😊 🙂 👋 hallo danke guten morgen tschüss
        bonjour salut merci hola gracias buenos días adiós ciao grazie olá obrigado привет спасибо
        пока 你好 谢谢 こんにちは ありがとう"""
    )
)


def is_small_talk(text: str) -> bool:
    """Whether a text has only greetings, thanks and the like, as "Hi, how are you?" has."""
    return len(text) <= _LONGEST and _is_small_talk(text)


@lru_cache(maxsize=4096)
def _is_small_talk(text: str) -> bool:
    terms = set(analyzer.terms(text, query=True)) - analyzer.STOP_WORDS
    return terms <= _PLEASANTRIES and not _ENQUIRY.search(text)
