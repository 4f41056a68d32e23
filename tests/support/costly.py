"""Small requests that would cost a gateway without limits a great deal."""

import hashlib

AUDIT = """query($t: String!) {
  auditRequirements(text: $t) { vulnerableCount entries { name } skipped { reason mayInstall } }
}"""
SUMMARIES = "query($n: [String!]!) { packages(names: $n) { summary } }"
DESCRIPTIONS = "query($n: [String!]!) { packages(names: $n) { descriptionHtml } }"

LONG_KEY = "version = 1\n" + "a." * 20_000 + "a = 1\n"
MANY_OPTIONS = "--pre " * 600_000
BAD_NAMES = ["!"] * 2000


def aliases(count, field):
    return " ".join(f"a{number}: {field}" for number in range(count))


def repeated_fields(number):
    """A distinct text, which validation compares a quarter of a million times."""
    return f'query Q{number} {{ package(name: "lib") {{ {"id " * 700} }} }}'


def many_lists():
    return f"query($n: [String!]!) {{ {aliases(300, 'packages(names: $n) { name }')} }}"


def large_answer(name, copies):
    return f'{{ package(name: "{name}") {{ {aliases(copies, "description")} }} }}'


def slow_description(size, number=0):
    """Text that takes the reStructuredText renderer several seconds for each megabyte."""
    return f"Number {number}\n\n" + "*a* b\n\n" * (size // 7)


def persisted(text, *, sends_text=True):
    stored = {"version": 1, "sha256Hash": hashlib.sha256(text.encode()).hexdigest()}
    return {"query": text if sends_text else None, "extensions": {"persistedQuery": stored}}


def long_text(number):
    return f"{{ __typename }} {' ' * 120_000} # {number}"
