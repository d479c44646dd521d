"""python -m benchmarks [SUITE]... runs some suites, or all, and prints their tables as Markdown."""

import subprocess
import sys

from benchmarks.common import machine

SUITES = {
    "loading": "loading.online_retail()",
    "loading-memory": "loading.memory()",
    "journal": "journal.main()",
    "peers": "peers.main()",
    "interfaces": "interfaces.main()",
    "blend-ml-1m": "blend_cost.JOBS['ml-1m']()",
    "blend-small": "blend_cost.JOBS['small']()",
    "blend-wide": "blend_cost.JOBS['wide']()",
    "blend-ten-million": "blend_cost.JOBS['ten-million']()",
    "latency": "live.main()",
    "refresh": "live.refresh_on_neo4j()",
    "serving": "serving.main()",
    "soak": "serving.soak()",
    "search": "search.main()",
    "neo4j": "on_neo4j.main()",
    "application": "in_an_application.main()",
    "ten-million": "scale.ten_million()",
    "hundred-million": "scale.hundred_million()",
    "hubs": "scale.hubs()",
    "cluster": "scale.cluster()",
}

if unknown := set(sys.argv[1:]) - SUITES.keys():
    sys.exit(f"There is no suite {min(unknown)}. Choose from: {', '.join(SUITES)}.")
machine()
for suite in sys.argv[1:] or SUITES:
    print(f"\n## {suite}", flush=True)
    # A process each, so that no suite inherits another's memory or threads.
    module = SUITES[suite].partition(".")[0]
    code = f"from benchmarks import {module}; {SUITES[suite]}"
    subprocess.run([sys.executable, "-c", code], check=True)
