"""Write training curves and attention heat maps as images, and as CSV files for `dvc plots`."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill, shorten

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from e2e_core.data.attention_map import AttentionMap
from e2e_core.errors import InputError
from e2e_core.files import format_table, write_atomically, write_text
from e2e_core.reporting.fonts import compute_display_width, select_font_families

# Image file stem -> (y-axis label, {history column: legend label}).
CURVE_PLOTS = {
    "loss": ("Loss per token", {"train_loss": "training", "dev_loss": "dev"}),
    "bleu": ("Dev BLEU (greedy)", {"dev_bleu": "dev"}),
    "lr": ("Learning rate", {"lr": "learning rate"}),
}
# CSV file stem -> history columns.
CURVE_TABLES = {"train": ["epoch", "train_loss", "lr"], "dev": ["epoch", "dev_loss", "dev_bleu"]}
IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
MAX_LABEL_LENGTH = 60  # characters of a heat map's tick label
MAX_TITLE_LENGTH = 300  # characters of a heat map's title

_CURVE_COLORS = {"train_loss": "#1f6fb2", "dev_loss": "#d9730d", "dev_bleu": "#d9730d", "lr": "#1f6fb2"}
_CURVE_FIGURE_SIZE = (4.6, 3.3)  # inches
# Line lengths for wrapping, in Latin characters per inch of figure width.
_CAPTION_CHARACTERS_PER_INCH = 13
_TITLE_CHARACTERS_PER_INCH = 11


@contextmanager
def _open_figure(path: Path, size: tuple[float, float], style: str, label_text: str = "") -> Iterator[Axes]:
    """Yield the axes of a new figure, and save the figure to `path` on exit.

    The user's matplotlibrc is ignored, so that the output is reproducible. Labels such as `$x$` are not parsed as math.

    :param size: Width and height in inches.
    :param style: Name of a seaborn axes style.
    :param label_text: Text whose characters the fonts must cover.
    """
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise InputError(f"{path}: unsupported image format. Use one of the extensions {', '.join(IMAGE_SUFFIXES)}.")
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # select_font_families logs missing glyphs once
        mpl.rcdefaults()
        mpl.rcParams.update(sns.axes_style(style))
        mpl.rcParams.update(
            {"text.parse_math": False, "font.family": select_font_families(label_text), "svg.fonttype": "none"}
        )
        figure = Figure(size, dpi=110, layout="constrained")
        yield figure.subplots()
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path)


def write_curves(history_path: Path, output_directory: Path, title_suffix: str) -> None:
    """Write the CSV files of `CURVE_TABLES` and the PNG files of `CURVE_PLOTS`.

    :param history_path: The CSV file of the train stage, with one row per epoch.
    :param title_suffix: Text to append to the title of each plot.
    """
    history = pd.read_csv(history_path)
    for name, columns in CURVE_TABLES.items():
        write_text(output_directory / f"{name}.csv", history[columns].dropna().to_csv(index=False, lineterminator="\n"))
    for name, (y_label, legend_labels) in CURVE_PLOTS.items():
        with _open_figure(output_directory / f"{name}.png", _CURVE_FIGURE_SIZE, "whitegrid") as axes:
            for column, legend_label in legend_labels.items():
                points = history[["epoch", column]].dropna()
                axes.plot(points["epoch"], points[column], ".-", color=_CURVE_COLORS[column], label=legend_label)
            axes.set(xlabel="Epoch", ylabel=y_label, title=y_label + title_suffix)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            if len(legend_labels) > 1:
                axes.legend()


def draw_heat_map(attention: AttentionMap, path: Path) -> None:
    """Save a heat map with a row for each word of the text and a column for each slot value of the MR.

    :param path: Output file. Its extension, one of `IMAGE_SUFFIXES`, selects the image format.
    """
    slot_labels = _truncate_labels(attention.slots)
    word_labels = _truncate_labels(attention.words)
    width, height = _compute_heat_map_size(slot_labels, word_labels)
    with _open_figure(path, (width, height), "white", "".join([attention.mr, *word_labels])) as axes:
        sns.heatmap(
            attention.weights,
            vmin=0,
            vmax=1,
            cmap="Blues",
            linewidths=0.5,
            cbar_kws={"label": "Attention", "shrink": 0.7},
            ax=axes,
            xticklabels=False,
            yticklabels=False,
        )
        column_centers = [index + 0.5 for index in range(len(slot_labels))]
        row_centers = [index + 0.5 for index in range(len(word_labels))]
        axes.set_xticks(column_centers, slot_labels, rotation=50, ha="right", rotation_mode="anchor")
        axes.set_yticks(row_centers, word_labels)
        axes.set(xlabel="MR value", ylabel="Generated word")
        for tick_label, slot_index in zip(axes.get_yticklabels(), attention.aligned_slot_indices):
            tick_label.set_fontweight("normal" if slot_index is None else "bold")

        caption = fill(_format_caption(attention), int(_CAPTION_CHARACTERS_PER_INCH * width))
        axes.figure.supxlabel(caption, fontsize=8, color="#444")
        title = shorten(attention.mr, MAX_TITLE_LENGTH, placeholder=" …")
        title_line_length = int(_TITLE_CHARACTERS_PER_INCH * width * len(title) / compute_display_width(title))
        axes.figure.suptitle(fill(title, title_line_length), fontsize=9)


def write_heat_map_table(attention: AttentionMap, path: Path) -> None:
    """Write the attention weights as a CSV file with one row per cell, for the template heat_map.json.

    Each label starts with its zero-padded position, because `dvc plots` sorts labels and merges equal ones.
    """
    digit_count = max(2, len(str(max(len(attention.words), len(attention.slots)))))
    rows = []
    for word_index, word in enumerate(attention.words):
        word_label = f"{word_index + 1:0{digit_count}} {word}"
        for slot_index, slot in enumerate(attention.slots):
            slot_label = f"{slot_index + 1:0{digit_count}} {slot}"
            rows.append((slot_label, word_label, round(float(attention.weights[word_index, slot_index]), 4)))
    write_text(path, format_table([("slot", "word", "weight"), *rows]))


def _compute_heat_map_size(slot_labels: Sequence[str], word_labels: Sequence[str]) -> tuple[float, float]:
    """Return the width and height in inches: a fixed margin, plus the cells, plus the longest tick label."""
    word_label_width = 0.08 * max(map(compute_display_width, word_labels))
    slot_label_height = 0.07 * max(map(compute_display_width, slot_labels))
    return 3 + 0.45 * len(slot_labels) + word_label_width, 2.1 + slot_label_height + 0.24 * len(word_labels)


def _format_caption(attention: AttentionMap) -> str:
    if attention.is_template_text:
        caption = "This text was composed. Each row shows where the model looked as it read that word."
    else:
        caption = "Each row shows where the model looked as it wrote that word."
    if any(slot_index is not None for slot_index in attention.aligned_slot_indices):
        caption += " Words in bold say a value."
    if attention.is_supervised:
        caption += " An alignment loss taught it to look at that value."
    return caption


def _truncate_labels(labels: Sequence[str]) -> list[str]:
    return [label if len(label) <= MAX_LABEL_LENGTH else label[: MAX_LABEL_LENGTH - 1] + "…" for label in labels]
