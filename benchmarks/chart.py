"""Draws the CPU of the servers that execute each query, as an SVG."""

from benchmarks.warm import APOLLO, MERCURIUS, OURS, STRAWBERRY

_SERVERS = (OURS, MERCURIUS, APOLLO, STRAWBERRY)
_LEFT, _LONGEST, _ROW = 230, 420, 22


def draw(figures):
    queries = list(dict.fromkeys(query for _, query in figures))
    parts = [
        (
            '<text x="16" y="26" font-weight="bold">Server CPU per request, in µs. '
            "Each query has its own scale.</text>"
        )
    ]
    y = 40
    for query in queries:
        y += _ROW
        parts.append(f'<text x="16" y="{y}" font-weight="bold">{query}</text>')
        slowest = max(figures[server, query][0] for server in _SERVERS)
        for server in _SERVERS:
            y += _ROW
            cpu = figures[server, query][0]
            width = cpu / slowest * _LONGEST
            colour = "#c2410c" if server == OURS else "#94a3b8"
            parts += [
                f'<text x="{_LEFT - 8}" y="{y}" text-anchor="end">{server}</text>',
                f'<rect x="{_LEFT}" y="{y - 12}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{_LEFT + width + 6:.1f}" y="{y}">{cpu:,.0f}</text>',
            ]
        y += 8
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{y + 12}"',
            '  font-family="sans-serif" font-size="13" fill="#1e293b">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
