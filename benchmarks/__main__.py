import argparse
import os
import platform
import sysconfig
from pathlib import Path

from benchmarks import audit, chart, cold, search, traffic, upgrade, warm
from benchmarks.measuring import compile_sources

PARTS = ["warm", "traffic", *cold.PARTS, "search", "audit", "upgrade", "resolution"]

parser = argparse.ArgumentParser(prog="make bench ARGS=...")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--rounds", type=int, default=9, help="of the warm comparison")
parser.add_argument("--seconds", type=int, default=1, help="of each sample in a round")
parser.add_argument("--chart", type=Path, help="where to write the warm comparison as an SVG")
arguments = parser.parse_args()

has_pgo = "--enable-optimizations" in (sysconfig.get_config_var("CONFIG_ARGS") or "")
python = f"Python {platform.python_version()} built {'with' if has_pgo else 'without'} PGO"
print(f"{python}, {platform.machine()}, {os.cpu_count()} cores")
compile_sources()
if "warm" in arguments.only:
    figures = warm.measure(arguments.rounds, arguments.seconds)
    warm.report(figures)
    if arguments.chart:
        arguments.chart.write_text(chart.draw(figures))
if "traffic" in arguments.only:
    traffic.report()
if chosen := [name for name in cold.PARTS if name in arguments.only]:
    cold.report(chosen)
if "search" in arguments.only:
    search.report()
if "audit" in arguments.only:
    audit.report()
if "upgrade" in arguments.only:
    upgrade.report()
if "resolution" in arguments.only:
    from benchmarks import resolution

    resolution.main()
