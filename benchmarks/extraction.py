"""Precision and recall of extraction on real logs of coding agents, against model-made labels.

The folder has the logs, each a JSON list of messages, and `labels.tsv`. A label gives a `file`, the
index of a `message` from 0, a `kind`, and some `words` of the sentence that is worth keeping. A
finding is right if it holds a label's words or lies within them, whatever its kind. The baseline
keeps each sentence of the user's that has one of a few plain keywords.
"""

import argparse
import asyncio
import csv
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from continuum import ContinuumMemory
from coordinator import Finding, MemoryCoordinator, default_extractor

KEYWORDS = re.compile(r"\b(?:always|never|prefer|decided|don'?t|do not|instead|let'?s use)\b", re.I)


def keywords(messages):
    for index, message in enumerate(messages):
        for sentence in re.split(r"(?<=[.!?])\s+|\n", message.text):
            if message.role == "user" and KEYWORDS.search(sentence):
                yield Finding(sentence, "preference", index)


def matches(finding, label):
    found, words = (
        " ".join(re.findall(r"\w+", x.lower())) for x in (finding.content, label["words"])
    )
    return finding.message == int(label["message"]) and (words in found or found in words)


async def score(folder, embedder, extractor):
    with (folder / "labels.tsv").open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    counts, notes = Counter(labelled=len(labels)), []
    with tempfile.TemporaryDirectory() as scratch:
        async with ContinuumMemory.open(f"{scratch}/memory.db", embedder=embedder) as memory:
            await memory.remember("warm up")
            await memory.search("the model loads here, and not while a sentence waits for it")
            coordinator = MemoryCoordinator(memory, background=False)
            for path in sorted(folder.glob("*.json")):
                messages = json.loads(path.read_bytes())
                report = await coordinator.extract(messages, extractor=extractor, dry_run=True)
                own = [label for label in labels if label["file"] == path.name]
                for finding in report.findings:
                    right = any(matches(finding, label) for label in own)
                    counts.update(found=1, right=right)
                    notes.append(f"{'right' if right else 'wrong'} {path.name} {finding.content!r}")
                missed = [x for x in own if not any(matches(f, x) for f in report.findings)]
                counts.update(messages=len(messages), missed=len(missed))
                notes += [f"missed {path.name} {label['words']!r}" for label in missed]
    return counts, notes


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the logs and their labels are")
    parser.add_argument("--show", action="store_true", help="list each finding and each miss")
    options = parser.parse_args()
    print("| method | messages | labels | findings | precision | recall |")
    print("|---|---|---|---|---|---|")
    for method, embedder, extractor in (
        ("keywords", None, keywords),
        ("Continuum, no embedder", None, default_extractor),
        ("Continuum, MiniLM", "minilm", default_extractor),
    ):
        n, notes = await score(options.folder, embedder, extractor)
        precision, recall = n["right"] / max(1, n["found"]), 1 - n["missed"] / n["labelled"]
        sizes = f"{n['messages']} | {n['labelled']} | {n['found']}"
        print(f"| {method} | {sizes} | {precision:.2f} | {recall:.2f} |")
        if options.show:
            print(*notes, sep="\n")


if __name__ == "__main__":
    asyncio.run(main())
