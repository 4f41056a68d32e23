"""Bisection finds the same versions as asking packaging about each."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from wheelgraph.install.ranges import read_range
from wheelgraph.install.versions import VersionList
from wheelgraph_schema.model.versions import read_specifier, version_key

RELEASES = ["0", "1", "1.0", "1.0.1", "1.1", "1!1.0"]
SUFFIXES = list(product(["", "RC1"], ["", ".post1"], ["", ".dev0", ".dev1"]))
PUBLIC = [release + "".join(suffix) for release in RELEASES for suffix in SUFFIXES]
NOT_STANDARD = ["2004d", "2004D", "1.0-final", "dev"]
VERSIONS = [*PUBLIC, *(f"{v}+{local}" for v in PUBLIC for local in ("cpu", "1")), *NOT_STANDARD]
OPERANDS = [*PUBLIC, *(f"{v}+cpu" for v in PUBLIC), *(f"{v}.*" for v in RELEASES), *NOT_STANDARD]
OPERATORS = ["<", "<=", ">", ">=", "==", "!=", "~=", "==="]
CLAUSES = list(filter(read_specifier, map("".join, product(OPERATORS, OPERANDS))))


def check(versions, specifier):
    expected = set(SpecifierSet(specifier).filter(versions.ascending, prereleases=True))
    found = list(versions.descending(versions.in_range(read_range(specifier))))
    assert found == [each for each in reversed(versions.ascending) if each in expected], specifier


def test_every_clause_against_every_kind_of_version():
    versions = VersionList(sorted(VERSIONS, key=version_key))
    for clause in CLAUSES:
        check(versions, clause)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sets(st.sampled_from(VERSIONS)), st.lists(st.sampled_from(CLAUSES), max_size=3))
def test_any_clauses_against_any_versions(listed, clauses):
    versions = VersionList(sorted(listed, key=version_key))
    check(versions, ",".join(clauses))
    for version in listed:
        assert list(versions.descending(versions.bit_of(version))) == [version]
