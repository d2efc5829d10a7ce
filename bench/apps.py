"""What the gate adds to an allowed read of a connected app, and what many tools cost a model's context.

The app is a scripted one that answers at once, so that the difference is all tapfirst's.
"""

import json
import statistics
from typing import Any

from bench.stage import Client, Stage, begin, fresh_stage, ms, show, show_headings
from harness.connected import ScriptedApp, tool

WARM_UP = 50


def report_tool(number: int) -> dict[str, Any]:
    """Of about the size of the reference servers' own."""
    text = {"type": "string", "description": "Says which part of the report is wanted, and in what form."}
    schema = {"type": "object", "properties": {"path": text, "query": text, "format": text}}
    description = f"Returns report {number}, with its totals for each month and each region. " * 4
    return {**tool(f"get_report_{number}", description, reads=True), "inputSchema": schema}


def echo_ms(client: Client, name: str, arguments: dict[str, str]) -> float:
    replies = []
    took = ms(lambda: replies.append(client.call(name, **arguments)))
    assert json.loads(replies[0]) == arguments, replies
    return took


def measure(stage: Stage, count: int, calls: int) -> None:
    (report := stage.tapfirst.home / "report.txt").touch()
    app = ScriptedApp(stage.tapfirst, "reports", [report_tool(number) for number in range(count)])
    direct, gated = stage.client_of(app.command), stage.connect()
    sizes = [client.tool_list_bytes() / 1000 for client in (direct, gated)]
    for name, arguments in {"words": {"query": "tea"}, "a file": {"path": str(report)}}.items():
        # In turns, so that both meet the same noise.
        pairs = [
            (echo_ms(direct, "get_report_0", arguments), echo_ms(gated, "reports__get_report_0", arguments))
            for _ in range(WARM_UP + calls)
        ][WARM_UP:]
        alone, through = (statistics.median(times) for times in zip(*pairs, strict=True))
        slow = statistics.quantiles((b - a for a, b in pairs), n=20)[-1]
        show(count, name, alone, through, through - alone, slow, *sizes)


def main() -> None:
    parser = begin("apps", __doc__)
    parser.add_argument("--calls", type=int, default=1000)
    options = parser.parse_args()
    times = ["Direct, ms", "Through tapfirst, ms", "Added, ms", "Added, 95th percentile"]
    show_headings(["Tools", "Read of"], [*times, "App's tool list, kB", "tapfirst's whole list, kB"])
    for count in (15, 500):
        with fresh_stage() as stage:
            measure(stage, count, options.calls)


main()
