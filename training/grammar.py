"""Draws new labelled sentences, so that each epoch has others and none is learnt by heart."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from training.sources import HERE, Example, lines, said

# How many an epoch gets from each rule of `grammar.txt`.
LABELS = {
    "preference": 4800,
    "decision": 2000,
    "correction": 900,
    "fact": 1500,
    "pattern": 300,
    "event": 1100,
    "nothing": 10000,
}
LEAD_INS = {
    "own": 1000,
    "pasted": 1500,
    "play": 500,
    "ghost": 400,
    "preamble": 500,
    "commission": 600,
}
SCRAPS = 5000
_CHOICE = re.compile(r"\[([^][]*)]")
_RULE = re.compile(r"{(\w+)}")


class Grammar:
    """`rare` words fill `{invented}`, so that the network learns that they decide nothing."""

    def __init__(self, random: Random, rare: Sequence[str]) -> None:
        self._random, self._rare = random, rare
        self._rules: dict[str, list[str]] = {}
        for line in filter(None, lines(HERE / "grammar.txt")):
            if line.startswith("# "):
                forms = self._rules[line[2:]] = []
            else:
                forms.append(line)

    def draw(self, rule: str) -> str:
        if rule.lower() == "invented":
            word = self._random.choice(("zqar", self._random.choice(self._rare)))
            return word.title() if rule.istitle() else word
        form, count = self._random.choice(self._rules[rule]), 1
        while count:
            form, count = _CHOICE.subn(lambda m: self._random.choice(m[1].split("|")), form)
        return _RULE.sub(lambda m: self.draw(m[1]), form)

    def examples(self, written: Sequence[Example]) -> Iterator[Example]:
        """New sentences, some `written` ones inside longer ones, and scraps of those."""
        chance = self._random.random
        for label, count in LABELS.items():
            for _ in range(count):
                example = said(self.draw(label), label)
                # Most teach only what stands, or they would drown out the other heads' examples.
                if chance() < 0.7 or label == "nothing":
                    example = example._replace(lead_in=None)
                if chance() < 0.6 and label != "fact":
                    example = example._replace(label=None)
                yield self._among_other_words(example) if chance() < 0.35 else example
        for kind, count in LEAD_INS.items():
            stands = None if kind == "own" else False
            yield from (Example(self.draw(kind), None, stands, kind) for _ in range(count))
        yield from map(self._among_other_words, self._random.sample(written, len(written) // 4))
        passing = [each.text.split() for each in written if each.label == "nothing"]
        words = [word for each in written for word in each.text.split()]
        for _ in range(SCRAPS):
            yield Example(self._scraps(passing, words), stands=False, lead_in="own")

    def _among_other_words(self, example: Example) -> Example:
        """With an opener, a reason or a second clause, which leave its label as it is."""
        clause = (example.text[0].lower() + example.text[1:]).rstrip(".!")
        return example._replace(text=self.draw("neutral").replace("{}", clause), lead_in=None)

    def _scraps(self, sentences: Sequence[list[str]], words: Sequence[str]) -> str:
        """Runs of words from several sentences, to teach that strange wording does not stand."""
        random, scraps = self._random, []
        for sentence in random.sample(sentences, random.randint(1, 5)):
            start = random.randrange(len(sentence))
            scraps += sentence[start : start + random.randint(2, 8)]
            scraps += random.sample(self._rare, random.randint(0, 1))
            scraps += random.sample(words, random.randint(0, 1))
        return " ".join(scraps)
