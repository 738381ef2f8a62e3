"""Draws the plots of docs/reference/performance.md from what `./dev bench --json` has saved."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Figures = dict[str, Any]
OURS, OTHERS, LIMITS = "#1f5fa8", "#a9b1ba", "#e0a030"
SOCKET = "Bare socket"


def under(figures: Figures, unit: str) -> Figures:
    """The entries whose names end with the unit, by the rest of their names."""
    return {name.removesuffix(unit): one for name, one in figures.items() if name.endswith(unit)}


def bars(axes: Axes, title: str, entries: Figures, colours: list[str]) -> None:
    """A bar for each median, with its range."""
    for row, (entry, colour) in enumerate(zip(entries.values(), colours, strict=True)):
        axes.barh(row, entry["median"], color=colour)
        axes.hlines(row, entry["low"], entry["high"], color="black", linewidth=1)
        axes.annotate(f"  {entry['median']:g}", (entry["high"], row), va="center")
    axes.set_yticks(range(len(entries)), list(entries))
    axes.set_ylim(len(entries) - 0.5, -0.5)
    axes.margins(x=0.2)
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)


def throughput(figures: Figures) -> Figure | None:
    works = {name: under(each, ", GB/s") for name, each in figures.items()}
    works = {name: rates for name, rates in works.items() if SOCKET in rates}
    if not works:
        return None
    figure = Figure((10, 6), layout="constrained")
    for axes, (title, rates) in zip(
        figure.subplots(2, 2, sharey=True).flat, works.items(), strict=True
    ):
        colours = [
            OURS if "Croupier" in name else LIMITS if name in (SOCKET, "NumPy gather") else OTHERS
            for name in rates
        ]
        bars(axes, f"{title}: GB/s", rates, colours)
    return figure


def shuffle(figures: Figures) -> Figure | None:
    bits = under(figures.get("Shuffle quality", {}), ", bits of label entropy")
    if not bits:
        return None
    figure = Figure((10, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    colours = [OURS if name.startswith("Window") else OTHERS for name in bits]
    bars(left, "Label entropy of a batch, bits", bits, colours)
    accuracy = {name: entry["test accuracy, %"] for name, entry in bits.items()}
    bars(right, "Test accuracy, %", accuracy, colours)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser("./dev plots", description=__doc__)
    parser.add_argument("figures", type=argparse.FileType(), help="the JSON file")
    parser.add_argument("folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    figures = json.load(given.figures)
    # These settings keep the files small, and give the same bytes for the same figures.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    drawn = {draw.__name__: draw(figures) for draw in (throughput, shuffle)}
    if not any(drawn.values()):
        parser.error(f"{given.figures.name} has no figures of --peers or --shuffle")
    for name, figure in drawn.items():
        if figure:
            figure.savefig(given.folder / f"{name}.svg", metadata={"Date": None, "Creator": None})
            print(given.folder / f"{name}.svg")


if __name__ == "__main__":
    main()
