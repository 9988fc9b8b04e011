"""Results as Markdown."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]


def markdown(lines: list[list[str]]) -> str:
    header, *rows = lines
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])


def number(value: float) -> str:
    """Three digits, without an exponent."""
    return f"{float(f'{value:.3g}'):g}"


def ratio_of(row: Mapping[str, Any]) -> float:
    """The fastest peer's time over ours."""
    return float(min(peer["ratio"] for peer in row["peers"]))


def describe_peer(peer: Mapping[str, Any]) -> str:
    varying = f", {peer['distinct_results']} results" if peer.get("distinct_results", 1) > 1 else ""
    return f"{peer['name']} {number(peer['ms'])} ({peer['ratio']:.2f}x{varying})"


def of_rows(rows: Rows) -> str:
    with_copy = any("copy_ms" in row for row in rows)
    header = ["work", "device", "isokern, ms", *["of a copy's rate"] * with_copy]
    lines = [[*header, "peers, ms (their time over ours)"]]
    for row in rows:
        share = [f"{row['copy_ms'] / row['ms']:.0%}"] if with_copy else []
        peers = "; ".join(map(describe_peer, row["peers"]))
        lines.append([row["name"], row["device"], number(row["ms"]), *share, peers])
    return markdown(lines)


def ratios_by_family(rows: Rows) -> dict[str, dict[str, list[float]]]:
    """For each family and device, the ratios of the rows that have a peer."""
    ratios: dict[str, dict[str, list[float]]] = {}
    for row in (row for row in rows if row["peers"]):
        ratios.setdefault(row["family"], {}).setdefault(row["device"], []).append(ratio_of(row))
    return ratios


def of_means(rows: Rows) -> str:
    devices = [name for name in ("cuda", "cpu", "serial") if any(row["device"] == name for row in rows)]

    def cell(ratios: list[float]) -> str:
        return f"{number(statistics.geometric_mean(ratios))}x ({number(min(ratios))})" if ratios else ""

    lines = [
        [family, *(cell(ratios.get(device, [])) for device in devices)]
        for family, ratios in ratios_by_family(rows).items()
    ]
    return markdown([["family", *(f"`{device}`" for device in devices)], *lines])
