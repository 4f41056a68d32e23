import sys

from gql import Client, gql
from gql.transport.httpx import HTTPXTransport

url, *names = sys.argv[1:]
query = gql("query($names: [String!]!) { packages(names: $names) { latestRelease { purl } } }")
query.variable_values = {"names": names}

client = Client(transport=HTTPXTransport(url), fetch_schema_from_transport=True)
for name, package in zip(names, client.execute(query)["packages"], strict=True):
    print(package["latestRelease"]["purl"] if package else f"{name} is unknown")
