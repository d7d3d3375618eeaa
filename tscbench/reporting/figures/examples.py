"""Example series of the generated datasets."""

from collections.abc import Iterator

import numpy as np

from tscbench.datasets.synthetic.recipe import make_clean_waveforms, rebuild_dataset
from tscbench.plotting.style import BLACK, create_subplot_grid
from tscbench.reporting.analysis.factors import select_largest_stratum
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.components import Plot, PlotStyles, is_single_column
from tscbench.reporting.records import Tables

_MAX_LEVELS = 4
_MAX_POINTS = 2000


def plot_examples(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Plot a series of each class at a few noise levels, from the datasets with the most classes."""
    settings = results.settings.loc[
        [name for name in results.settings.index if results.datasets[name].recipe]
    ]
    if settings.empty:
        return
    class_count = int(settings["n_classes"].max())
    settings = select_largest_stratum(settings[settings["n_classes"] == class_count], ["noise"])
    noise = settings["noise"].drop_duplicates().sort_values()
    indices = np.linspace(0, len(noise) - 1, 2 if is_single_column() else _MAX_LEVELS).round().astype(int)
    noise = noise.iloc[np.unique(indices)]
    figure, panels = create_subplot_grid(
        class_count * len(noise), len(noise), 0.7, 0.4, sharex="col", sharey="col"
    )
    for column, (name, level) in enumerate(noise.items()):
        recipe = results.datasets[str(name)].recipe or {}
        dataset, waveforms = rebuild_dataset(recipe), make_clean_waveforms(recipe)
        panels[column].set_title(f"σ = {level:g}")
        for label, axes in enumerate(panels[column :: len(noise)]):
            axes.plot(dataset.X[dataset.classes == label][0, 0, :_MAX_POINTS], color="#9aa3af", linewidth=0.5)
            if waveforms is not None:
                axes.plot(waveforms[label, 0, :_MAX_POINTS], color=BLACK, linewidth=0.9)
            axes.tick_params(labelsize=7)
            axes.locator_params(nbins=3)
            if column == 0:
                axes.set_ylabel(recipe["shapes"][label].replace("_", "\n"))
    caption = "One series of each class" + (
        ", with its clean waveform in black" if waveforms is not None else ""
    )
    yield Plot("examples", figure, f"{caption}. Each column has its own vertical scale.")
