"""Which languages a text may be in, so that its words are stemmed in them too.

A script or a few very common words give a language away. Close relatives, such as Danish and
Norwegian, often cannot be told apart in one sentence, and then both are named.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import Stemmer

from continuum.text.terms import STOP_WORDS

# The commonest words of each language. None is a word or a usual abbreviation in English.
_COMMON = {
    "arabic": "في من على إلى عن مع هذا هذه هو هي أنا ما ماذا أين متى كيف هل لا أن كان التي الذي",
    "basque": "eta dira dago daude zen ziren bat batean baina ere ez dute du hau hori nire zer",
    "catalan": "el els les amb és són una dels als aquest aquesta però què més molt meu meva està",
    "czech": "je jsou jsem byl byla bylo se na ve že nebo ale jako který která kde kdy jak můj má",
    "danish": "og er på til af med det den jeg ikke har som en et fra hvad hvor blev mit",
    "dutch": "de het een en zijn niet voor met ik wij dat naar ook wordt worden heeft waar mijn op",
    "esperanto": "kaj estas estis la mi ili kun por ĉi tiu kiu kio kie sed ankaŭ havas ĉu",
    "estonian": "ja ei et oli kui aga või ning see mis kus minu meie olen oma ka kas",
    "finnish": "ja ei että oli ovat olen kun mutta tai myös joka mikä missä minun meidän tämä hän",
    "french": "le la les un une des du de et est sont dans avec que qui je nous pas sur où au aux"
    " il elle mon ma mes ce cette à",
    "german": "der das den dem des ein eine einen einem und ist sind nicht mit für von zu ich wir"
    " auf im wird werden wurde wurden wo wie mein meine haben habe auch bei nach",
    "greek": "ο η το οι τα του της των τον την και να σε στο στη στην με για από είναι δεν μου τι"  # noqa: RUF001
    " πού πώς πότε ένα μια θα",
    "hindi": "है हैं का की के में से को पर और यह वह मैं मेरा मेरी मुझे क्या कहाँ कब कैसे नहीं एक था",
    "hungarian": "az és egy hogy nem vagy csak már még meg volt vannak hol mikor ez én mi",
    "indonesian": "yang dan di ke dari untuk dengan ini itu tidak adalah saya kami akan pada sudah",
    "irish": "agus tá bhí níl ar na sé sí mé ag le seo sin atá bhfuil cá",
    "italian": "il lo la gli le un una di del della delle dei che è sono con nel nella ho abbiamo"
    " mio mia sul alla ogni",
    "lithuanian": "ir yra buvo kad su į iš aš mes tai kur kaip arba apie nėra",
    "norwegian": "og er på til av med det den jeg ikke har som en et fra hva hvor ble mitt",
    "polish": "jest są się nie na że oraz jak ale dla przez czy gdzie mój moja był była jestem",
    "portuguese": "um uma de da das dos em na nas nos que não com para é são está foi eu meu minha"
    " onde ao",
    "romanian": "și şi în este sunt cu pe pentru nu din că un una la de mai fost unde meu",
    "russian": "и в во не на я с со что а как это по но к у из за от о об для же бы ты вы мы он она"  # noqa: RUF001
    " они мой моя моё мои мне меня где когда кто какой какая какие ли или да нет есть был была"
    " было очень так всё все при до",
    "serbian": "je su se na za od da nije kao ili ali što koji koja gde gdje moj moja sam smo",
    "sesotho": "ka le ho ea ya tsa tse ke hore empa ba bona haholo",
    "spanish": "el la los las un una de del en que es está están con por para mi mis se dónde qué"
    " cómo cuál al muy",
    "swedish": "och är på av med det den jag inte har som en ett från vad för att mitt",
    "turkish": "ve bir bu için ile da de değil çok daha nerede nasıl ben biz benim olarak mı",  # noqa: RUF001
}
# Each pattern is of a script, or of letters that few languages have. The first that fits decides.
_SCRIPTS = (
    ("[\u0452\u0458\u0459\u045a\u045b\u045f]", ("serbian",)),
    ("[\u0400-\u04ff]", ("russian",)),
    ("[\u0386-\u03ce]{3}", ("greek",)),
    ("[\u0531-\u0587]", ("armenian",)),
    ("[\u05f0-\u05f2]|\u05d0[\u05b7\u05b8]|\u05d3\u05e2\u05e8 ", ("yiddish",)),
    ("[\u067e\u0686\u0698\u06a9\u06af\u06cc]", ("persian",)),
    ("[\u0621-\u064a]", ("arabic",)),
    ("[\u0900-\u097f]", ("hindi", "nepali")),
    ("[\u0b80-\u0bff]", ("tamil",)),
)
_LETTERS = {
    "czech": "ěřů",
    "danish": "æøå",
    "esperanto": "ĉĝĥĵŝŭ",
    "estonian": "õ",
    "finnish": "ä",
    "french": "èêçœ",
    "german": "äöüß",
    "hungarian": "őű",
    "lithuanian": "ėįųū",
    "norwegian": "æøå",
    "polish": "ąęłńśźż",
    "portuguese": "ãõç",
    "romanian": "ășț",
    "spanish": "ñ¿¡",
    "swedish": "åäö",
    "turkish": "ğş\u0131",
}
_MOST_LANGUAGES = 3
_MOST_WORDS = 200

_WORDS = {name: frozenset(words.split()) for name, words in _COMMON.items()}
_ANY_COMMON = frozenset().union(*_WORDS.values())
_ALSO_FOREIGN = "a i in is was am an on no me do as so for at her of we had"
_ONLY_ENGLISH = STOP_WORDS - set(_ALSO_FOREIGN.split())
_PATTERNS = [(re.compile(pattern), names) for pattern, names in _SCRIPTS]
ALL = sorted({*_COMMON, *(name for _, names in _SCRIPTS for name in names)})


def of(text: str, words: Sequence[str]) -> list[str]:
    """The likeliest languages other than English. `words` is the text, split and in lower case."""
    words = words[:_MOST_WORDS]
    plain = text.isascii()
    if plain and _ANY_COMMON.isdisjoint(words):
        return []
    lowered = " ".join(words)
    for pattern, names in () if plain else _PATTERNS:
        if pattern.search(lowered):
            return list(names)
    distinct = set(words)
    votes = Counter({name: len(common & distinct) for name, common in _WORDS.items()})
    for name, letters in () if plain else _LETTERS.items():
        votes[name] += any(letter in lowered for letter in letters)
    leading = votes.most_common(_MOST_LANGUAGES)
    most = leading[0][1]
    if most <= len(_ONLY_ENGLISH & distinct):
        return []
    return [name for name, count in leading if count == most]


def looks_english(words: Sequence[str]) -> bool:
    return not STOP_WORDS.isdisjoint(words)


def common_words(language: str) -> frozenset[str]:
    return _WORDS.get(language, frozenset())


@cache
def stemmer(language: str) -> Callable[[str], str]:
    stem: Callable[[str], str] = Stemmer.Stemmer(language, 0).stemWord
    return stem
