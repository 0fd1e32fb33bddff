"""English questions about facts in other languages, which lie among the 304 English notes."""

import asyncio
from pathlib import Path

from benchmarks import notes
from benchmarks.corpus import settle
from continuum import ContinuumMemory

LANGUAGES = ("Spanish", "German", "French", "Russian", "Chinese", "Japanese")


def read():
    """For each question, its answer in each language."""
    answers = {}
    for line in (Path(__file__).parent / "data" / "languages.txt").read_text("utf-8").splitlines():
        if line.startswith("? "):
            texts = answers[line[2:]] = []
        elif not line.startswith("#"):
            texts.append(line)
    return answers


async def measure(embedder):
    """For each language, how many questions have their fact in the top 5."""
    answers, found = read(), {}
    async with ContinuumMemory.open(":memory:", embedder=embedder) as memory:
        await memory.put_many({"content": note, "tier": "slow"} for note in notes.read()[0])
        for place, language in enumerate(LANGUAGES):
            for question, texts in answers.items():
                await memory.remember(texts[place], key=str(list(answers).index(question)))
            await settle(memory)
            found[language] = 0
            for question, texts in answers.items():
                hits = await memory.search(question, limit=5, touch=False)
                found[language] += texts[place] in [hit.entry.content for hit in hits]
    return found


async def main():
    print(f"Of {len(read())} questions in English, those that find their fact in the top 5")
    for embedder in ("multilingual", "minilm"):
        found = await measure(embedder)
        print(f"{embedder:14}", *(f"{language} {count} " for language, count in found.items()))
    results = await notes.measure("multilingual")
    print("multilingual, English notes:", *(f"{n} {sum(r)}/{len(r)} " for n, r in results.items()))


if __name__ == "__main__":
    asyncio.run(main())
