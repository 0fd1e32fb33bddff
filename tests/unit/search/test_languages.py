"""Other languages and scripts."""

import pytest
import Stemmer

from continuum.memory import inside
from continuum.text import languages
from tests.helpers import found

# A text, and another form of one of its words.
INFLECTED = {
    "arabic": ("قرأت الكتاب في المكتبة", "كتاب"),
    "danish": ("Jeg har set hestene på marken", "hest"),
    "dutch": ("Wij hebben de boeken niet gelezen", "boek"),
    "finnish": ("Olen asunut tässä talossa ja pidän siitä", "talo"),
    "french": ("Nous avons vendu les chevaux", "cheval"),
    "german": ("Wir haben die Häuser verkauft", "Haus"),
    "greek": ("Οι άνθρωποι περιμένουν έξω", "άνθρωπος"),
    "hindi": ("मैंने किताबें खरीदीं", "किताब"),
    "hungarian": ("Az autók nem a garázsban vannak", "garázs"),
    "indonesian": ("Saya sudah membaca buku itu", "baca"),
    "italian": ("Abbiamo venduto le macchine", "macchina"),
    "portuguese": ("Eu não gosto de viajar", "viajando"),
    "romanian": ("Copiii sunt în grădinile din oraș", "grădina"),
    "russian": ("Мы купили новые серверы", "сервером"),
    "spanish": ("Los niños están corriendo en el parque", "correr"),
    "swedish": ("Jag har sålt bilarna", "bilen"),
    "turkish": ("Bu kitapları çok seviyorum", "kitap"),
}
RUSSIAN = ["Моя кошка любит рыбу", "Сервер перезагружается ночью", "Отпуск начнётся в июле"]
CHINESE = ["我的猫喜欢吃鱼", "服务器每晚重启", "假期从七月开始"]


async def test_a_word_is_found_in_another_form(memory):
    for text, _ in INFLECTED.values():
        await memory.remember(text, key=text)
    for text, word in INFLECTED.values():
        assert await found(memory, word) == [text]


def test_every_stemmer_is_used():
    variants = {"english", "porter", "dutch_porter"}
    assert set(languages.ALL) == set(Stemmer.algorithms()) - variants


@pytest.mark.parametrize(
    "text",
    ["We met at the café in Los Angeles", "Deploy to eu west", "rate limit 500", "naïve is it"],
)
def test_english_is_not_taken_for_another_language(text):
    assert languages.of(text, text.lower().split()) == []


async def test_a_model_is_not_trusted_on_a_script_that_it_cannot_read(open_memory, minilm):
    memory = await open_memory(embedder=minilm)
    for text in (*RUSSIAN, *CHINESE, "Lunch with Пётр is at noon"):
        await memory.remember(text, key=text)
    assert await found(memory, "Какая завтра погода?") == []
    assert await found(memory, "明天天气怎么样") == []
    assert await found(memory, "Когда перезагружают серверы?") == [RUSSIAN[1]]
    assert await found(memory, "服务器什么时候重启") == [CHINESE[1]]
    assert await found(memory, "midday meal") == ["Lunch with Пётр is at noon"]

    storage, viewpoint = inside(memory)
    stacks = await storage.stacks("default", [(viewpoint.owners[1], key) for key in RUSSIAN])
    assert await storage.vectors([stack[0] for stack in stacks]) == [None] * 3


@pytest.mark.long
async def test_the_multilingual_model_finds_foreign_facts_from_english(open_memory):
    memory = await open_memory(embedder="multilingual", settings={"vector_wait": 60})
    facts = {
        "When does the server restart?": RUSSIAN[1],
        "When does my vacation start?": CHINESE[2],
        "What does my cat like?": "Meine Katze frisst am liebsten Fisch",
        "Which instrument do I play?": "Toco el violín los martes",
    }
    for text in facts.values():
        await memory.remember(text, key=text)
    for question, text in facts.items():
        assert (await found(memory, question))[0] == text
    assert (await found(memory, "Когда у меня отпуск?"))[0] == CHINESE[2]
