"""Searches for a requirement, for the beginning of a name, and for one with a slip in it."""

from tests.gateway.search.test_searching import completed, found, search

RANKED = {
    "urllib3": 950_000_000,
    "requests": 900_000_000,
    "python-dateutil": 800_000_000,
    "pandas": 500_000_000,
    "flask": 200_000_000,
    "tomli": 100_000_000,
    "flax": 5_000_000,
    "wand": 2_000_000,
    "dateutils": 900_000,
    "tomly-kit": 60_000,
}


def test_the_first_hit_and_the_suggestions(start, pypi, ranking):
    pypi.put_names([*RANKED, "flask-async", "ourlib"])
    ranking.publish(RANKED)
    gateway = completed(start())
    expected = {
        "fla": (["flask"], []),
        "Pand": (["pandas"], []),
        "dateutil": (["python-dateutil"], []),
        "tomly": (["tomly-kit"], ["tomli"]),
        "urlib": (["ourlib"], ["urllib3"]),
        "reqeu": ([], ["requests"]),
        "rqeu": ([], []),
        "reqeusts==2.0": ([], ["requests"]),
        "flask async": (["flask-async"], []),
    }
    assert {
        text: (found(gateway, text)[:1], [e["name"] for e in search(gateway, text)["suggestions"]])
        for text in expected
    } == expected

    for rest in (
        *("==3.0", "[async]", "[as", " >= 3, <4", "~=3.", "<4", "=3.0", "@3", " (>=3)"),
        *(" @ https://files.example/flask.whl", "; os_name == 'nt'"),
    ):
        assert search(gateway, f"Flask{rest}") == search(gateway, "flask"), rest
