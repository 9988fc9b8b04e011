"""Tables and a plot of the results."""

import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import isokern as ik
from measure import PeerResult, RowResult

MARKER = "<!-- `make bench` writes everything below this line. -->"
PEERS = [
    "numpy",
    "torch",
    "cupy",
    "jax",
    "scipy",
    "pyfftw",
    "tonic",
    "eventcv",
    "evt3",
    "expelliarmus",
    "faery",
    "evlib",
    "pyvinecopulib",
    "rscopulas",
]
COLOURS = {"serial": "#9a9a9a", "cpu": "#3b75af", "cuda": "#4a9b48"}


def fastest_peer(row: RowResult) -> PeerResult:
    return min(row["peers"], key=lambda peer: peer["ms"])


def describe_machine() -> str:
    cpu, _, *gpus = ik.devices()
    cards = [gpu["model"] for gpu in gpus if not gpu["software"] and not gpu["same_as"]]
    hardware = [f"{cpu['model']} ({cpu['threads']} threads, {cpu['simd']})", *cards]
    versions = [
        f"{name} {getattr(sys.modules[name], '__version__', None) or version(name)}"
        for name in PEERS
        if name in sys.modules
    ]
    versions = [f"isokern {ik.__version__}", f"Python {platform.python_version()}", *versions]
    return f"Hardware: {'; '.join(hardware)}.\n\nVersions: {', '.join(versions)}."


def describe_peer(peer: PeerResult) -> str:
    varying = f", {peer['distinct_results']} results" if peer["distinct_results"] > 1 else ""
    return f"{peer['name']} {peer['ms']:.3g} ({peer['ratio']:.2f}x{varying})"


def markdown_table(lines: list[list[str]]) -> str:
    header, *rows = lines
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])


def table(rows: list[Any]) -> str:
    with_copy = any("copy_ms" in row for row in rows)
    lines = [
        [
            "work",
            "device",
            "isokern, ms",
            *["of a copy's rate"] * with_copy,
            "peers, ms (their time over ours)",
        ]
    ]
    for row in rows:
        share = [f"{row['copy_ms'] / row['ms']:.0%}"] if with_copy else []
        lines.append(
            [
                row["name"],
                row["device"],
                f"{row['ms']:.3g}",
                *share,
                "; ".join(map(describe_peer, row["peers"])),
            ]
        )
    return markdown_table(lines)


def plot(rows: list[RowResult], path: Path) -> None:
    figure = Figure(figsize=(9, 1.2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", xlabel="the fastest Python peer's time over isokern's (right of 1: isokern is faster)"
    )
    peers = [fastest_peer(row) for row in rows]
    bars = axes.barh(
        [f"{row['name']}, {row['device']}" for row in rows],
        [peer["ratio"] - 1 for peer in peers],
        left=1,
        color=[COLOURS[row["device"]] for row in rows],
    )
    for bar, peer in zip(bars, peers, strict=True):
        axes.text(
            max(peer["ratio"], 1) * 1.04,
            bar.get_center()[1],
            f"{peer['ratio']:.2f}x {peer['name']}",
            va="center",
            size=8,
        )
    ratios = [1, *(peer["ratio"] for peer in peers)]
    axes.set_xlim(0.8 * min(ratios), 15 * max(ratios))
    axes.margins(y=0.01)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    figure.savefig(path, dpi=110)


def rewrite(page: Path, sections: list[str]) -> None:
    """Keeps what the page says above the marker."""
    introduction = page.read_text().split(MARKER)[0] if page.exists() else ""
    page.write_text("\n\n".join([introduction + MARKER, describe_machine(), *sections]) + "\n")


def write(page: Path, python_rows: list[RowResult], cpp_rows: list[RowResult]) -> None:
    sections = []
    if python_rows:
        picture = page.with_suffix(".png")
        plot(python_rows, picture)
        sections += ["## Python", f"![Speed beside the fastest peer]({picture.name})", table(python_rows)]
    if cpp_rows:
        sections += ["## C++", table(cpp_rows)]
    rewrite(page, sections)
