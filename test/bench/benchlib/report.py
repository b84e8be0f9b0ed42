"""Markdown tables on standard output, notes on standard error, plots in docs/img."""

import platform
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .paths import IMAGES
from .timing import THREADS


def machine() -> str:
    """The CPU's name and the number of threads that everything gets."""
    info = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    name = info.get("model name", platform.machine())
    if "cpu family" in info:
        name += f" (family {info['cpu family']}, model {info['model']})"
    return f"{name}, {THREADS} threads"


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def figure(value: object) -> str:
    """A cell: floats to three significant digits, None as a dash."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return "-" if value is None else str(value)


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """The rows' keys are the headings."""
    headings = list(dict.fromkeys(key for row in rows for key in row))
    lines = [headings, ["---"] * len(headings)]
    lines += [[figure(row.get(key)) for key in headings] for row in rows]
    print(f"\n{title} ({machine()})\n")
    for line in lines:
        print("|", " | ".join(line), "|", flush=True)


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Iterable[tuple[float, float]]]
    x_scale: str = "linear"
    y_scale: str = "linear"


def plot(name: str, panels: Sequence[Panel], columns: int = 3) -> Path:
    """Draw docs/img/<name>.png; a series keeps its colour in every panel."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullLocator

    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    drawing = Figure((4.6 * columns, 3.6 * rows), layout="constrained")
    labels = list(dict.fromkeys(label for panel in panels for label in panel.series))
    for number, panel in enumerate(panels, 1):
        axes = drawing.add_subplot(rows, columns, number)
        for label, points in panel.series.items():
            x, y = zip(*points, strict=True)
            axes.plot(x, y, "o-", color=f"C{labels.index(label)}", label=label)
        axes.set(xlabel=panel.x_label, xscale=panel.x_scale)
        axes.set(ylabel=panel.y_label, yscale=panel.y_scale)
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                low, high = axis.get_view_interval()
                steps = (1, 2, 5) if high < 1000 * low else (1,)
                axis.set_major_locator(LogLocator(subs=steps))
                axis.set_minor_locator(NullLocator())
                axis.set_major_formatter("{x:,.10g}")
        axes.set_title(panel.title, fontsize=9)
        if panel.x_scale == "linear":
            axes.locator_params(axis="x", nbins=6)
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    drawing.supxlabel(machine(), fontsize=8)
    IMAGES.mkdir(parents=True, exist_ok=True)
    path = IMAGES / f"{name}.png"
    drawing.savefig(path, dpi=100)
    return path
