"""Tells greetings and thanks from messages that say or ask something."""

import re
from functools import lru_cache

from continuum.text import terms as analyzer

_LONGEST = 120  # characters
_ENQUIRY = re.compile(r"(?i)\b(?:wh(?:at(?!.?s up)|o|en|ere|ich|y)|my)\b|\bi\b[^.!]*\?")
_WORDS = """
    hi hello hey hiya howdy yo greetings good morning afternoon evening night day today
    going thanks thank thx ty cheers appreciate appreciated much lot welcome bye goodbye see
    later soon talk take care ok okay k alright yes yeah yep nope sure right fine well great
    nice cool awesome perfect wonderful excellent lovely amazing interesting wow oh ah hm
    hmm haha lol sorry please worries problem got get makes sense sounds noted understood
    really helpful help helps helped hope glad hear meet things everything friend 👍 🙏 😊 🙂 👋
    hallo danke guten morgen tschüss bonjour salut merci hola gracias buenos días adiós ciao
    grazie olá obrigado привет спасибо пока 你好 谢谢 こんにちは ありがとう
"""
_PLEASANTRIES, _SPELLINGS = frozenset(analyzer.terms(_WORDS)), frozenset(_WORDS.split())


def is_small_talk(text: str) -> bool:
    """Whether a text has only greetings, thanks and the like, as "Hi, how are you?" has."""
    return len(text) <= _LONGEST and _is_small_talk(text)


@lru_cache(maxsize=4096)
def _is_small_talk(text: str) -> bool:
    terms = set(analyzer.terms(text, query=True)) - analyzer.STOP_WORDS
    if not terms <= _PLEASANTRIES or _ENQUIRY.search(text):
        return False
    # A stem is not enough: "meetings" has that of "nice to meet you".
    nouns = set(re.findall(r"\b(?:[a-z]+s|meeting)\b", text.lower())) - _SPELLINGS
    return all({word, word[:-1]} & analyzer.STOP_WORDS for word in nouns)  # "is", "whats"
