"""An invented package index for the benchmark of search, and slips in typing its names."""

import itertools
import random
import string
from typing import NamedTuple

from wheelgraph_schema.model.popularity import Description

# Each with the share of all names that begin with it.
FAMILIES = {
    "py": 0.05,
    "django-": 0.025,
    "odoo-addon-": 0.025,
    "python-": 0.01,
    "mcp-": 0.008,
    "aio": 0.003,
    "flask-": 0.003,
    "pytest-": 0.003,
    "types-": 0.002,
    "aws-cdk-": 0.002,
    "azure-mgmt-": 0.001,
    "google-cloud-": 0.001,
}
COMMON_WORDS = """
    sdk api client cli python tools py data test utils ai plugin server lib core agent package model
    cloud app auth web file http json config manager service parser log db text image sql stream
    async graph search task cache yaml rest framework storage queue report time schema engine
"""
FILLER_WORDS = "a the for and of to with python library"
ONSETS = "b c d f g h j k l m n p r s t v w z " * 3 + "br ch cl cr fl gr pl pr qu sh sp st tr"
VOWELS = "a e i o " * 4 + "u u y ea io ou"
CODAS = "b c ck d g l m n nd ng nt p r rt s st t x"
VOCABULARY_SIZE = 200_000


class Corpus(NamedTuple):
    """What `build_index` takes. The names are sorted, and a few are not in their normal form."""

    names: list[str]
    ranking: list[tuple[str, int]]
    descriptions: list[Description]


class _Inventor:
    """Draws names and descriptions from a vocabulary whose words follow Zipf's law."""

    def __init__(self, rng):
        self._rng = rng
        syllables = [
            "".join(sounds)
            for sounds in itertools.product(
                ONSETS.split(), VOWELS.split(), [""] * 50 + CODAS.split()
            )
        ]
        vocabulary = dict.fromkeys(COMMON_WORDS.split())
        while len(vocabulary) < VOCABULARY_SIZE:
            vocabulary["".join(rng.choices(syllables, k=rng.choice((1, 1, 2, 2, 2, 2, 2, 3))))] = (
                None
            )
        self._vocabulary = list(vocabulary)
        self._weights = list(itertools.accumulate(1 / (n + 8) for n in range(VOCABULARY_SIZE)))
        self._families = [*FAMILIES, ""]
        self._shares = list(itertools.accumulate([*FAMILIES.values(), 1 - sum(FAMILIES.values())]))

    def words(self, count):
        return self._rng.choices(self._vocabulary, cum_weights=self._weights, k=count)

    def name(self):
        rng = self._rng
        (family,) = rng.choices(self._families, cum_weights=self._shares)
        words = self.words(rng.choice((1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3)))
        separator = "-" if len(words) > 2 or rng.random() < 0.6 else ""
        number = str(rng.randint(2, 99)) if rng.random() < 0.04 else ""
        return family + separator.join(words) + number

    def description(self, name):
        rng = self._rng
        words = self.words(rng.randint(2, 8)) + rng.sample(FILLER_WORDS.split(), 3)
        words.append(rng.choice(name.split("-")))
        rng.shuffle(words)
        keywords = self.words(rng.choice((0, 0, 3, 5, 8)))
        return Description(name, " ".join(words).capitalize(), keywords)


def invent_corpus(count=900_000, ranked=15_000, described=5_000, seed=0):
    """The same corpus for the same arguments. The described packages are the most downloaded."""
    rng = random.Random(seed)
    inventor = _Inventor(rng)
    names = {}
    while len(names) < count:
        names[inventor.name()] = None
    # The first names to be drawn have the commonest words, as popular packages do.
    popular = list(itertools.islice(names, ranked))
    ranking = [(name, int(2e9 / (1 + rank / 60) ** 2)) for rank, name in enumerate(popular)]
    descriptions = [inventor.description(name) for name in popular[:described]]
    spelled = [
        name.title().replace("-", rng.choice("-_.")) if rng.random() < 0.1 else name
        for name in sorted(names)
    ]
    return Corpus(spelled, ranking, descriptions)


def slip(name, rng):
    """A normalized name with a letter or digit doubled, dropped, swapped or mistyped, or two of
    its words swapped. The result differs from the name, but may be another package's."""
    at = rng.choice([place for place, character in enumerate(name) if character != "-"])
    before, character, after = name[:at], name[at], name[at + 1 :]
    slips = [
        before + character * 2 + after,
        before + after,
        before + after[:1] + character + after[1:],
        before + rng.choice(string.ascii_lowercase) + after,
    ]
    words = name.split("-")
    if len(words) > 1:
        first = rng.randrange(len(words) - 1)
        words[first], words[first + 1] = words[first + 1], words[first]
        slips.append("-".join(words))
    return rng.choice([text for text in slips if text and text != name])
