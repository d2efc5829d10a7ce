"""The results as Markdown."""

from collections.abc import Iterable, Iterator
from statistics import geometric_mean, median

from bench.steps import LARGE_PAGE, Group, Results, Step
from bench.tools import McpTool, Tapfirst


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def ms(results: Results, step: Step) -> float:
    return median(sample.ms for sample in results.samples[step])


def timing(results: Results, step: Step) -> str:
    missed = any(sample.missed_at_first for sample in results.samples[step])
    return f"{ms(results, step):,.0f}" + ("\\*" if missed else "")


def ratios(everyone: list[Results]) -> dict[Step, float]:
    """For each step, the time of the MCP peer that is fastest at it, over tapfirst's."""
    ours = next((results for results in everyone if results.tool is Tapfirst), None)
    peers = [results for results in everyone if results is not ours and issubclass(results.tool, McpTool)]
    if not ours or not peers:
        return {}
    steps = (step for step in ours.samples if step.group is Group.PLAIN)
    return {step: min(ms(peer, step) for peer in peers) / ms(ours, step) for step in steps}


def lags(results: Results) -> dict[str, str]:
    delayed = (samples for step, samples in results.samples.items() if step.group is Group.DELAYED)
    found = [sample.lag_ms for samples in delayed for sample in samples if sample.lag_ms is not None]
    if not found:
        return {}
    return {
        "From a delayed effect until it is seen": f"{median(found):,.0f}",
        "The same, at worst": f"{max(found):,.0f}",
    }


def sizes(results: Results) -> dict[str, str]:
    if LARGE_PAGE not in results.samples:
        return {}
    read = median(sample.bytes_read for sample in results.samples[LARGE_PAGE])
    own = sum(process.proportional_mb for process in results.processes_at_end if not process.is_browser)
    tool_list = results.tool_list_bytes
    return {
        "Read on the large page, kB": f"{read / 1000:,.0f}",
        "Tool list, kB": f"{tool_list / 1000:.1f}" if tool_list else "",
        "Own memory after large pages (PSS), MB": f"{own:,.0f}",
    }


def markdown(everyone: list[Results]) -> Iterator[str]:
    faster = ratios(everyone)
    yield row(["", *(results.tool.title for results in everyone), "Fastest MCP peer ÷ tapfirst"])
    yield row(["---", *["---:"] * (len(everyone) + 1)])
    yield row(["Version", *(results.version for results in everyone), ""])
    for step in sorted(everyone[0].samples, key=lambda step: step.group):
        ratio = f"{faster[step]:.2f}" if step in faster else ""
        yield row([step.title, *(timing(results, step) for results in everyone), ratio])
    columns = [lags(results) | sizes(results) for results in everyone]
    for title in columns[0]:
        yield row([title, *(column[title] for column in columns), ""])
    yield ""
    yield "A star means that the first observation missed the effect in at least one round."
    if faster:
        yield f"The geometric mean of the ratios is {geometric_mean(faster.values()):.2f}."
    for results in everyone:
        for process in results.processes_at_end:
            if results.tool is Tapfirst and LARGE_PAGE in results.samples and "serve" in process.arguments:
                yield f"After the large pages the tapfirst server has {process.resident_mb:.0f} MB resident."
