"""The variables that tell a container about its neighbours."""


def link_variables(service, address, port, protocol="tcp"):
    """Those that Kubernetes sets for a Service, and those that Docker sets for a link."""
    url = f"{protocol}://{f'[{address}]' if ':' in address else address}:{port}"
    one_port = f"PORT_{port}_{protocol.upper()}"
    values = {
        "PORT": url,
        one_port: url,
        f"{one_port}_ADDR": address,
        f"{one_port}_PORT": str(port),
        f"{one_port}_PROTO": protocol,
        "SERVICE_HOST": address,
        "SERVICE_PORT": str(port),
        "SERVICE_PORT_HTTP": str(port),
        "NAME": f"/app/{service}",
        "ENV_WHEELGRAPH_HOST": "0.0.0.0",
    }
    prefix = service.upper().replace("-", "_")
    return {f"{prefix}_{name}": value for name, value in values.items()}
