"""Evidence recall on every kind of text, through the public API, beside two plain rankers."""

import argparse
import asyncio
import os
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks import baselines, kinds
from benchmarks.cached import CachedMiniLM
from benchmarks.corpus import settle
from continuum import ContinuumMemory
from coordinator import MemoryCoordinator

DEPTHS = (5, 10, 20)


def variants(path):
    """Each kind, and each that has authors also as text only: with no author, session or time."""
    found = {}
    for name, corpora in kinds.read(path).items():
        found[name] = corpora
        if corpora[0].items[0].author:
            found[f"{name}, text only"] = [corpus.text_only() for corpus in corpora]
    return found


@asynccontextmanager
async def stored(memory, corpus):
    """A view of a new namespace that holds the corpus, with all its vectors."""
    view = memory.view(namespace=f"recall-{os.urandom(4).hex()}")
    for item in corpus.items:
        writer = view.view(session=item.session) if item.session else view
        await writer.remember(item.text, key=item.key, author=item.author, occurred_at=item.at)
    await settle(view)
    yield view
    await view.erase(namespace=view.namespace)


class Tally:
    """Shares from 0 to 1 by the name of a figure, one for each question that it applies to."""

    def __init__(self):
        self.shares = defaultdict(list)

    def add(self, question, keys):
        for depth in DEPTHS:
            self.shares[f"@{depth}"].append(question.recall(keys[:depth]))
        if question.update:
            self.shares["update @10"].append(not question.update.isdisjoint(keys[:10]))
        if question.category:
            self.shares[f"{question.category} @10"].append(question.recall(keys[:10]))

    def add_hits(self, question, hits):
        self.add(question, [hit.entry.key for hit in hits])
        right = [hit for hit in hits[:10] if hit.entry.key in question.evidence]
        if question.phrase and right:
            self.shares["passage"].append(question.phrase in " ".join(right[0].passage.split()))

    def percent(self, name):
        return 100 * fmean(self.shares[name])

    def line(self, label, *, categories=False):
        depths = [f"@{depth}" for depth in DEPTHS]
        others = self.shares.keys() - depths
        shown = others if categories else others & {"update @10", "passage", "in context"}
        columns = "".join(f"{self.percent(name):7.1f}" for name in depths)
        notes = "".join(f"   {name} {self.percent(name):.1f}" for name in sorted(shown))
        return f"  {label:24}{columns}{notes}"


def heading(name, corpora):
    title = f"{name} ({sum(len(corpus.questions) for corpus in corpora)})"
    return f"\n{title:26}" + "".join(f"{f'@{depth}':>7}" for depth in DEPTHS)


async def ask(view, corpus, tally):
    for question in corpus.questions:
        tally.add_hits(question, await view.search(question.text, limit=max(DEPTHS), touch=False))


async def measure(memory, corpora, *, context=False):
    tally = Tally()
    for corpus in corpora:
        async with stored(memory, corpus) as view:
            await ask(view, corpus, tally)
            # A context counts reads, so it comes after every search.
            for question in corpus.questions if context else ():
                prompt = await MemoryCoordinator(view).context(question.text)
                keys = [entry.key for entry in prompt.entries]
                tally.shares["in context"].append(question.recall(keys))
    return tally


def plainly(corpora, ranker):
    tally = Tally()
    for corpus in corpora:
        for question, keys in zip(corpus.questions, ranker(corpus), strict=True):
            tally.add(question, keys)
    return tally


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="", help="a file or folder of labelled sets")
    parser.add_argument("--only", default="", help="the kinds whose name has this")
    parser.add_argument("--embedder", choices=["minilm", "none"], help="default: both")
    parser.add_argument("--categories", action="store_true", help="each type of question too")
    parser.add_argument("--url", help="default: a temporary SQLite file")
    parser.add_argument("--redis-url")
    options = parser.parse_args()
    if options.data and not Path(options.data).exists():
        parser.error(f"there is no file or folder {options.data}")
    minilm = None if options.embedder == "none" else CachedMiniLM()
    engines = {"Continuum, MiniLM": minilm} if minilm else {}
    engines |= {} if options.embedder == "minilm" else {"Continuum, no embedder": None}
    measured = variants(options.data)
    if {"conversations", "chats"} <= measured.keys():
        measured["notes among talk"] = kinds.notes_among_talk(measured)
    with TemporaryDirectory() as folder:
        url = options.url or Path(folder, "recall.db")
        for name, corpora in measured.items():
            if options.only not in name:
                continue
            print(heading(name, corpora))
            for label, embedder in engines.items():
                opening = ContinuumMemory.open(url, redis_url=options.redis_url, embedder=embedder)
                async with opening as memory:
                    tally = await measure(memory, corpora, context=name == "chats")
                print(tally.line(label, categories=options.categories), flush=True)
            if minilm:
                alone = plainly(corpora, lambda corpus: baselines.nearest(corpus, minilm))
                print(alone.line("MiniLM alone"))
            print(plainly(corpora, baselines.bm25).line("BM25"), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
