"""Spans reach an OTLP receiver, and hold nothing that a client or an operator keeps secret."""

import json
import subprocess
import sys

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tests.support.gateways import clean_environment, run_command, serving_process
from tests.support.standin import Resource, StandIn

QUERY = "query Summary($n: String!) { hiddenAlias: package(name: $n) { summary } }"
CALLER = "00f067aa0ba902b7"


def trace(number):
    return f"{number:032x}"


def parent(number, flags="01"):
    return {"traceparent": f"00-{trace(number)}-{CALLER}-{flags}"}


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


@pytest.fixture
def receiver():
    with StandIn() as server:
        server.routes["/v1/traces"] = Resource(b"", "application/x-protobuf")
        yield server


def received(receiver):
    exports = (ExportTraceServiceRequest.FromString(request.body) for request in receiver.requests)
    return [batch for export in exports for batch in export.resource_spans]


def spans_of(receiver, number, kind):
    spans = (s for batch in received(receiver) for scope in batch.scope_spans for s in scope.spans)
    return [span for span in spans if span.trace_id.hex() == trace(number) and span.kind == kind]


@pytest.mark.parametrize("workers", [1, 2])
def test_operations_and_fetches_continue_the_callers_trace(pypi, receiver, tmp_path, workers):
    pypi.publish("hidden-name")
    pypi.fail(503, "/pypi/hidden-name", times=1)
    index = pypi.url.replace("://", "://user:hidden-password@")
    flags = ["--pypi-url", index, "--log-format", "json", "--workers", workers]
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "WHEELGRAPH_API_TOKENS": "hidden-token"}
    body = {"query": QUERY, "variables": {"n": "hidden-name"}}
    with (
        (tmp_path / "log").open("w") as log,
        serving_process(*flags, env=env, stderr=log) as gateway,
    ):
        gateway.http.headers.update({"authorization": "Bearer hidden-token", "baggage": "a=hidden"})
        gateway.post(body, headers=parent(1))
        gateway.post(body, headers=parent(2))  # From the response cache.
        for number in (3, 4):
            gateway.post([body, {"query": "query Other { __typename }"}], headers=parent(number))
        gateway.post({"query": QUERY, "variables": {"n": "hidden name"}}, headers=parent(5))
        gateway.post({"query": "{ hiddenField }"}, headers=parent(6))
        gateway.post(body, headers=parent(7, flags="00"))
        gateway.post(body, headers={"traceparent": "nonsense"})

    for number in (1, 2):
        [operation] = spans_of(receiver, number, Span.SPAN_KIND_SERVER)
        assert (operation.name, operation.parent_span_id.hex()) == ("query", CALLER)
        assert attributes(operation) == {
            "graphql.operation.type": "query",
            "graphql.operation.name": "Summary",
            "http.request.method": "POST",
            "http.response.status_code": 200,
            "http.route": "/graphql",
        }
    [first] = spans_of(receiver, 1, Span.SPAN_KIND_SERVER)
    fetches = spans_of(receiver, 1, Span.SPAN_KIND_CLIENT)
    assert [fetch.parent_span_id for fetch in fetches] == [first.span_id] * 2
    assert [attributes(fetch)["http.response.status_code"] for fetch in fetches] == [503, 200]
    assert [fetch.status.code for fetch in fetches] == [Status.STATUS_CODE_ERROR, 0]
    sent = [request.headers["traceparent"].split("-")[1:3] for request in pypi.requests]
    assert sent == [[trace(1), fetch.span_id.hex()] for fetch in fetches]
    assert not any("baggage" in request.headers for request in pypi.requests)
    for number in (3, 4):
        batched = spans_of(receiver, number, Span.SPAN_KIND_INTERNAL)
        assert {attributes(s)["graphql.operation.name"] for s in batched} == {"Summary", "Other"}
    for number, code in ((5, "BAD_USER_INPUT"), (6, "GRAPHQL_VALIDATION_FAILED")):
        [failed] = spans_of(receiver, number, Span.SPAN_KIND_SERVER)
        assert attributes(failed)["error.type"] == code
    assert spans_of(receiver, 7, Span.SPAN_KIND_SERVER) == []
    assert {attributes(batch.resource)["service.name"] for batch in received(receiver)} == {
        "wheelgraph"
    }
    assert not any(b"hidden" in request.body for request in receiver.requests)

    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    names = ["Summary", "Summary", "Summary,Other", "Summary,Other", "Summary", None, "Summary"]
    logged = [(line["trace_id"], line.get("operation_name")) for line in lines]
    assert logged[:-1] == [(trace(number), name) for number, name in enumerate(names, 1)]
    assert len(logged[-1][0]) == 32


def test_queries_go_on_while_the_receiver_is_down(source_flags, receiver):
    receiver.fail(400)
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_SERVICE_NAME": "ours"}
    with serving_process(*source_flags, env=env, stderr=subprocess.DEVNULL) as gateway:
        assert gateway.data("{ __typename }")
    assert gateway.process.returncode == 0
    assert attributes(received(receiver)[0].resource)["service.name"] == "ours"


def test_an_exporter_that_is_not_installed_stops_start_up(source_flags):
    run = run_command("serve", *source_flags, env={"OTEL_TRACES_EXPORTER": "nope"})
    assert run.returncode == 2
    assert "the exporter nope, which is not installed" in run.stderr


_EMBEDDING = """
import asyncio, httpx, logging, sys
{prepare}
from wheelgraph import Settings, create_app
app = create_app(Settings(pypi_url="{url}", piwheels_url="off", log_format="json"))
logger = logging.getLogger("wheelgraph.requests")
logger.setLevel("INFO")
logger.addFilter(lambda record: print(record.fields["trace_id"]))
async def ask():
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        body = dict(query="query Named {{ __typename }}")
        await client.post("http://app/graphql", json=body, headers={headers})
asyncio.run(ask())
{report}
"""


def embed(pypi, prepare, report, **env):
    script = _EMBEDDING.format(url=pypi.url, headers=parent(1), prepare=prepare, report=report)
    options = {"capture_output": True, "text": True, "env": clean_environment(**env)}
    run = subprocess.run([sys.executable, "-c", script], check=True, timeout=120, **options)
    return run.stdout.split(), run.stderr


def test_nothing_is_imported_unless_tracing_is_asked_for_and_logs_still_have_the_id(pypi):
    assert embed(pypi, "", "print('opentelemetry' in sys.modules)") == ([trace(1), "False"], "")


def test_the_variables_without_the_extra_give_one_warning(pypi, receiver):
    uninstall = "sys.modules['opentelemetry'] = None"
    output, errors = embed(pypi, uninstall, "", OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url)
    assert (output, errors) == ([trace(1)], "Tracing is off, as it needs wheelgraph[otel].\n")


def test_a_host_apps_provider_is_used(pypi):
    prepare = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(spans := InMemorySpanExporter()))"""
    output, _ = embed(pypi, prepare, "print(*(span.name for span in spans.get_finished_spans()))")
    assert output == [trace(1), "query"]
