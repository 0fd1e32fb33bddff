"""Long entries: how they are cut, and where a hit says that it matched."""

import json
from pathlib import Path
from pydoc_data.topics import topics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from continuum.search import passages
from continuum.search.embedding import chunks
from tests.apps.cli.conftest import Cli
from tests.helpers import found

OPERATIONS = (Path(__file__).parents[3] / "docs" / "operations.md").read_text("utf-8")
PROSE = " ".join(topics["execmodel"].split())[:6000].rpartition(". ")[0] + ". "
SENTENCE = "The spare key to the cabin is under the blue flowerpot."
PARAPHRASE = "How can I get into the cottage if I am locked out?"


@pytest.mark.parametrize("embedder", [None, "minilm"])
async def test_a_hit_in_a_manual_shows_the_part_that_answers(open_memory, minilm, embedder):
    memory = await open_memory(embedder=embedder and minilm)
    await memory.remember(OPERATIONS)
    (hit,) = await memory.search("How do I restore Postgres from a backup?")
    assert hit.passage in OPERATIONS
    assert len(hit.passage) <= passages.LENGTH + 20
    assert "restor" in hit.passage.lower()
    assert not OPERATIONS.startswith(hit.passage)


async def test_a_sentence_that_a_paraphrase_finds_alone_is_found_anywhere_in_6_kb(
    open_memory, minilm
):
    memory = await open_memory(embedder=minilm)
    middle = PROSE.index(". ", 3000) + 2
    texts = {
        "alone": SENTENCE,
        "first": f"{SENTENCE} {PROSE}",
        "middle": f"{PROSE[:middle]}{SENTENCE} {PROSE[middle:]}",
        "last": PROSE + SENTENCE,
        "absent": PROSE,
    }
    for key, text in texts.items():
        await memory.remember(text, key=key)
    hits = await memory.search(PARAPHRASE)
    assert {hit.entry.key for hit in hits} == texts.keys() - {"absent"}
    assert all(SENTENCE in hit.passage for hit in hits)


@pytest.mark.parametrize("word", ["Zürich", "北京", "getUserName"])
async def test_a_passage_is_found_in_any_script_and_in_a_huge_entry(memory, word):
    await memory.remember(f"{PROSE * 20}We flew to {word} in the end. {PROSE}")
    query = {"Zürich": "zurich", "getUserName": "getusername"}.get(word, word)
    assert word in (await memory.search(query))[0].passage


async def test_a_short_entry_is_its_own_passage(memory):
    await memory.remember(SENTENCE)
    assert (await memory.search("flowerpot"))[0].passage == SENTENCE


async def test_the_command_shows_the_passage(store, memory):
    await memory.remember(PROSE + SENTENCE, key="long")
    cli = Cli(store)
    assert (await cli("search", "flowerpot")).stdout.endswith(f"\t… {SENTENCE}\n")
    assert (await cli.json("search", "flowerpot"))[0]["passage"] == SENTENCE


@pytest.mark.parametrize(
    "text",
    [
        OPERATIONS,
        json.dumps(
            [{"id": f"{n * 7919:x}", "v": [n, -n / 7]} for n in range(200)], separators=",:"
        ),
        "数据库每天晚上备份" * 33,
        "a1b2-" * 900,
    ],
    ids=["markdown", "json", "chinese", "no breaks"],
)
def test_the_model_reads_all_of_every_piece(minilm, text):
    _, tokenizer = minilm._load()
    pieces = [text[start:end] for start, end in chunks.pieces(text, minilm.fits)]
    assert "".join(pieces) == text
    tokens = [tokenizer.ids(each) for each in pieces]
    assert max(map(len, tokens)) <= 256


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([". ", "\n", "\n\n", "- ", "Word", "x" * 150, " ", "。", "1. "])))
def test_pieces_lie_end_to_end_and_fit(parts):
    text = "A" + "".join(parts) * 8
    pieces = [text[start:end] for start, end in chunks.pieces(text, lambda part: len(part) <= 200)]
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= 200 for piece in pieces)


def test_a_huge_text_gets_a_bounded_number_of_pieces_with_both_its_ends():
    text = PROSE * 170
    spans = chunks.pieces(text, lambda _: True)
    assert (len(spans), spans[0][0], spans[-1][1]) == (chunks.MOST_PIECES, 0, len(text))


@pytest.mark.parametrize("embedder", [None, "minilm"])
async def test_short_entries_do_not_bury_a_long_one_that_has_the_answer(
    open_memory, minilm, embedder
):
    memory = await open_memory(embedder=embedder and minilm)
    await memory.remember(PROSE + SENTENCE, key="long")
    for text in ("I lost my car key.", "We rented a cabin.", "My spare tyre is flat."):
        await memory.remember(text)
    assert (await found(memory, "Where is my spare key to the cabin?"))[0] == "long"
