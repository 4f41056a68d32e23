"""Queries that these tests share."""

from tests.support.gateways import codes

SERIAL = "query($n: String!) { package(name: $n) { pypiSerial } }"
MANY = "query($n: [String!]!) { packages(names: $n) { pypiSerial } }"


def is_served(gateway, name):
    return gateway.ask(SERIAL, n=name) == {"data": {"package": {"pypiSerial": "1234"}}}


def failure(gateway, name):
    """The message with which a query for this package fails."""
    response = gateway.ask(SERIAL, n=name)
    assert response["data"] == {"package": None}, response
    assert codes(response) == ["UPSTREAM_UNAVAILABLE"], response
    return response["errors"][0]["message"]


def publish_many(index, count, stem="pkg"):
    names = [f"{stem}{number}" for number in range(count)]
    for name in names:
        index.publish(name)
    return names
