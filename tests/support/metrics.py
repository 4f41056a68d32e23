"""A gateway's `/metrics`, as Prometheus would read it."""

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    def __init__(self, gateway):
        text = gateway.http.get(f"{gateway.root}/metrics").raise_for_status().text
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels, of which there must be one."""
        values = [
            sample.value
            for sample in self.samples
            if sample.name == f"wheelgraph_{name}" and labels.items() <= sample.labels.items()
        ]
        assert values, (name, labels)
        return sum(values)
