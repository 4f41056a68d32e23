"""Tracing by OpenTelemetry, which `wheelgraph[otel]` installs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points, version

from opentelemetry import propagate, trace
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wheelgraph.telemetry.tracing import Kind, Span, Tracer

_FLUSH_MILLISECONDS = 3000


class _Span(Span):
    def __init__(self, span: trace.Span) -> None:
        self._span = span
        self.trace_id = trace.format_trace_id(span.get_span_context().trace_id)

    def describe(self, attributes: Mapping[str, str | int | None], name: str | None = None) -> None:
        self._span.set_attributes({k: v for k, v in attributes.items() if v is not None})
        if attributes.get("error.type"):
            self._span.set_status(trace.StatusCode.ERROR)
        if name is not None:
            self._span.update_name(name)

    def headers(self) -> dict[str, str]:
        # Nothing else, as a caller's baggage and trace state are not for the sources to see.
        TraceContextTextMapPropagator().inject(sent := dict[str, str]())
        return {name: value for name, value in sent.items() if name == "traceparent"}


class _Tracer(Tracer):
    is_on = True

    def __init__(self, provider: TracerProvider) -> None:
        self._provider = provider
        self._tracer = provider.get_tracer("wheelgraph", version("wheelgraph"))

    @contextmanager
    def span(
        self, name: str, kind: Kind = "INTERNAL", headers: Sequence[tuple[bytes, bytes]] = ()
    ) -> Iterator[Span]:
        parent = None
        if headers and not trace.get_current_span().get_span_context().is_valid:
            # Baggage is of no use here, and the library would log a client's malformed one.
            given = {k.decode(): v.decode("latin-1") for k, v in headers if k != b"baggage"}
            parent = propagate.extract(given)
        # An exception's text can quote a query or an address.
        with self._tracer.start_as_current_span(
            name,
            parent,
            trace.SpanKind[kind],
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            yield _Span(span)

    def flush(self) -> None:
        self._provider.force_flush(_FLUSH_MILLISECONDS)


def load_tracer(is_asked_for: bool) -> Tracer:
    if isinstance(provider := trace.get_tracer_provider(), TracerProvider):
        return _Tracer(provider)
    names = (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").replace(",", " ").split()
    if not is_asked_for or names == ["none"]:
        return Tracer()
    named = Resource.create({"service.name": "wheelgraph"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=named)
    for name in names:
        provider.add_span_processor(BatchSpanProcessor(_load_exporter(name)))
    return _Tracer(provider)


def _load_exporter(name: str) -> SpanExporter:
    if name == "otlp":
        variables = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
        protocol = next(filter(None, map(os.environ.get, variables)), "http/protobuf")
        name = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
    for found in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = found.load()()
        return exporter
    raise ValueError(f"the OTEL_ variables ask for the exporter {name}, which is not installed")
