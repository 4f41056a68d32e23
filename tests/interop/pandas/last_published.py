import json
import sys
from urllib.request import Request, urlopen

import pandas as pd

url, *names = sys.argv[1:]
query = "query($names: [String!]!) { packages(names: $names) { status lastPublishedAt } }"
body = json.dumps({"query": query, "variables": {"names": names}}).encode()
response = json.load(urlopen(Request(url, body, {"Content-Type": "application/json"})))
if "errors" in response:
    sys.exit(response["errors"][0]["message"])

rows = [package or {} for package in response["data"]["packages"]]  # An unknown one is null.
table = pd.DataFrame(rows, index=names, columns=["status", "lastPublishedAt"])
table["lastPublishedAt"] = pd.to_datetime(table["lastPublishedAt"], format="ISO8601", utc=True)
print(table.sort_values("lastPublishedAt").to_csv(index_label="name"), end="")
