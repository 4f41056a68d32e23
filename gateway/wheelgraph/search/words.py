"""How names, descriptions and the text of a search are split into words."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]+")
# What may be joined to a word in a name, as in pyyaml, joblib and jinja2.
_AFFIX = re.compile(r"\b(?:py(?!thon)|aio|lib)|(?:py|lib)\d*\b|(?<=[a-z])\d+\b")
_MIN_STEM_LENGTH = 3
# Unlike PEP 508, this takes a requirement that is still being typed, such as `flask[as`.
_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(?:\[|\(?[=!~<>]=|\(?[=<>@]\s*\d|@\s*\S+://|;.*[=<>])")


def name_if_requirement(text: str) -> str:
    """The name in a requirement such as `flask[async]>=3`. Any other text stays as it is."""
    return found[1] if (found := _REQUIREMENT.match(text)) else text


def split_words(text: str) -> list[str]:
    """The runs of letters and digits in any text, in lower case. All else separates them."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def name_words(name: str) -> str:
    """A normalized name, followed by its words without their affixes: `pyyaml yaml`."""
    bare = _AFFIX.sub("", name)
    if bare == name:
        return name
    stems = (word for word in bare.split("-") if len(word) >= _MIN_STEM_LENGTH)
    return " ".join([name, *stems])
