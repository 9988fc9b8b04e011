"""Writes the performance pages and their plot from the benchmarks' log."""

import argparse
import re
import statistics
from pathlib import Path

from matplotlib.figure import Figure

import results
import tables
from measure import ROOT

COLOURS = {"cuda": "#2e8540", "cpu": "#2b6cb0", "serial": "#b7791f"}
MEANS = re.compile(r"(<!-- `make bench` writes from here -->\n).*(<!-- to here -->)", re.S)
TITLES = {"ordinary": "Ordinary shapes", "fixed": "Fixed shapes", "cpp": "C++"}


def plot(parts: dict[str, list[results.Record]], path: Path) -> None:
    """A dot for each row, and a bar for each mean."""
    families = {TITLES[part]: tables.ratios_by_family(rows) for part, rows in parts.items() if rows}
    heights = [len(ratios) for ratios in families.values()]
    figure = Figure(figsize=(9, 1.5 + 0.42 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, ratios) in zip(panels, families.items(), strict=True):
        for place, by_device in enumerate(ratios.values()):
            for shift, (device, colour) in zip((-0.25, 0, 0.25), COLOURS.items(), strict=True):
                if own := by_device.get(device):
                    axes.plot(own, [place + shift] * len(own), ".", color=colour, alpha=0.5, label=device)
                    axes.plot(statistics.geometric_mean(own), place + shift, "|", color=colour, ms=11, mew=3)
            axes.axhline(place + 0.5, color="#dddddd", linewidth=0.6)
        axes.set(title=title, xscale="log", ylim=(len(ratios) - 0.5, -0.5))
        axes.set_yticks(range(len(ratios)), list(ratios))
        axes.axvline(1, color="black", linewidth=0.8)
    handles, labels = panels[-1].get_legend_handles_labels()
    by_label = dict(zip(labels, handles, strict=True))
    panels[0].legend(by_label.values(), by_label, loc="lower right")
    panels[-1].xaxis.set_major_formatter("{x:g}")
    panels[-1].set_xlabel("the fastest peer's time over isokern's; right of 1, isokern is faster")
    figure.savefig(path, dpi=100)


def describe_machine(records: list[results.Record]) -> str:
    hardware = dict.fromkeys(name for record in records for name in record["hardware"])
    versions = {name: version for record in records for name, version in record["versions"].items()}
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    return f"Hardware: {'; '.join(hardware)}.\n\nVersions: {listed}."


def all_rows(log: Path) -> str:
    sections = [
        "# Every measured row",
        "`make bench` writes this page. [Performance](performance.md) has the means and the method.",
        describe_machine(results.read(log, "machine")),
    ]
    for part, title in TITLES.items():
        rows = results.read(log, part)
        sections += [f"## {title}"] * bool(rows)
        for family in dict.fromkeys(row["family"] for row in rows):
            own = sorted((row for row in rows if row["family"] == family), key=lambda row: row["device"])
            sections += [f"### {family[:1].upper()}{family[1:]}"] * bool(family) + [tables.of_rows(own)]
    for table in results.read(log, "scaling"):
        sections += [f"## {table['name']}", tables.markdown(table["lines"])]
    return "\n\n".join(sections) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="the folder of performance.md")
    arguments = parser.parse_args()
    parts = {part: results.read(arguments.log, part) for part in ("ordinary", "fixed")}
    plot(parts, arguments.docs / "performance.png")
    (arguments.docs / "performance-rows.md").write_text(all_rows(arguments.log))
    means = "".join(
        f"\n### {TITLES[part]}\n\n{tables.of_means(rows)}\n" for part, rows in parts.items() if rows
    )
    page = arguments.docs / "performance.md"
    page.write_text(MEANS.sub(lambda found: f"{found[1]}{means}\n{found[2]}", page.read_text()))


if __name__ == "__main__":
    main()
