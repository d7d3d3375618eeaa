"""The configurations that `networks.py` runs, the published scores, and the tables that compare them."""

from pathlib import Path
from typing import Any

import pandas as pd

# Smallest first, with DTCSC's published NMI and Rand index (doi:10.1177/1088467X251413367).
PUBLISHED_DTCSC = {
    "Beef": (0.2284, 0.6599),
    "Plane": (1.0, 1.0),
    "DistalPhalanxOutlineAgeGroup": (0.4159, 0.7399),
    "ProximalPhalanxOutlineAgeGroup": (0.5666, 0.8166),
    "ProximalPhalanxTW": (0.6413, 0.8421),
    "Meat": (0.7514, 0.8437),
    "MoteStrain": (0.5707, 0.8354),
    "ECGFiveDays": (0.9281, 0.9798),
    "OSULeaf": (0.3798, 0.7813),
    "Symbols": (0.9488, 0.9867),
}
DATASETS = list(PUBLISHED_DTCSC)
# Mean NMI, Rand index and ARI over the ten. The first five are from the same paper. The rest are means of
# Holder and Bagnall's results (arXiv:2411.17838; ten seeds, one start each), whose NMI is defined otherwise.
PUBLISHED_MEANS = {
    "dtcsc": (0.643, 0.849, None),
    "r_clustering": (0.534, 0.792, None),
    "dec": (0.430, 0.710, None),
    "idec": (0.406, 0.758, None),
    "ts2vec": (0.183, 0.611, None),
    "kshape": (None, 0.801, 0.497),
    "kasba": (None, 0.767, 0.436),
    "kmeans": (None, 0.737, 0.361),
}
METHODS: dict[str, dict[str, Any]] = {
    "kmeans": {"distance": "euclidean", "averaging_method": "mean"},
    "kshape": {"n_init": 1},  # as in the published figures
    **{name: {} for name in ("r_clustering", "annealing", "kasba")},
    # Scored before fine-tuning, as by default, and after. The paper's 50 epochs take five times as long.
    "dtcsc": {"finetune_epochs": 3},
    **{name: {} for name in ("dicot", "dicot_untrained", "ts2vec", "dec", "idec", "chronos")},
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no filter": {"spectral_filter": False},
    "no Wing loss": {"wing_loss": False},
    "neither": {"spectral_filter": False, "wing_loss": False},
    "no instance loss": {"instance_loss": False},
    "no temporal loss": {"temporal_loss": False},
}
PUBLISHED_ABLATIONS = dict(
    zip(["default", *ABLATIONS], (0.928, 0.527, 0.785, 0.432, 0.866, 0.804), strict=True)
)
DESIGN_ALTERNATIVES: dict[str, dict[str, Any]] = {
    "last weights": {"average_weights": False},
    "batches of 128": {"batch_size": 128},
    "5 pretraining epochs": {"pretrain_epochs": 5},
    "no pyramid, no masking": {"pyramid": False, "masked_share": 0},
    "up to 50 fine-tuning epochs": {"finetune_epochs": 50},
}
# The datasets furthest below the published NMI, except Symbols, which takes longer than all three.
ALTERNATIVE_DATASETS = ("Meat", "ECGFiveDays", "MoteStrain")
METRICS = ["nmi", "rand", "ari"]


def write_tables(fits_path: Path, output_path: Path) -> None:
    fits = pd.read_csv(fits_path, dtype={"snr_db": str}).drop(columns="details")
    default_fits = fits.query("snr_db == 'clean' and variant == 'default'")
    fine_tuned_fits = default_fits.query("method == 'dtcsc'")
    pretrained_fits = fine_tuned_fits[["dataset", "variant", "snr_db", "seed"]].assign(
        method="dtcsc, no fine-tuning", nmi=fine_tuned_fits["pretrained_nmi"]
    )
    default_means, dtcsc_fits = (
        _average_over_seeds(pd.concat([default_fits, pretrained_fits])),
        fits.query("method == 'dtcsc'"),
    )
    # Seeds differ more than variants do, so variants are compared on the seeds that all of them have.
    dtcsc_means = _average_over_seeds(
        dtcsc_fits[dtcsc_fits["seed"] < _average_over_seeds(dtcsc_fits)["seeds"].min()]
    )

    def pivot_by_dataset(
        value: str, rows: pd.DataFrame = default_means, columns: str = "method"
    ) -> pd.DataFrame:
        table = rows.pivot(index="dataset", columns=columns, values=value)
        return table.reindex(DATASETS).dropna(how="all").dropna(axis=1, how="all")

    means = default_means.groupby("method").agg(
        datasets=("nmi", "size"), seeds=("seeds", "min"), **{metric: (metric, "mean") for metric in METRICS}
    )
    complete_means = means[means["datasets"] == len(DATASETS)]
    published = pd.DataFrame(PUBLISHED_MEANS, index=METRICS).T.add_prefix("published ")
    published_dtcsc = pd.DataFrame(PUBLISHED_DTCSC, index=METRICS[:2]).T.add_prefix("dtcsc, published ")
    ablations = dtcsc_means.query("dataset == 'ECGFiveDays' and variant in @PUBLISHED_ABLATIONS").set_index(
        "variant"
    )
    alternatives = dtcsc_means.query("snr_db == 'clean' and variant not in @ABLATIONS")
    pretrained = alternatives.query("variant == 'default'").eval("nmi = pretrained_nmi")
    alternatives = pd.concat([alternatives, pretrained.assign(variant="no fine-tuning")])
    probed = default_means.dropna(subset="probe")
    tables = {
        "Means": complete_means.join(published).sort_values("nmi", ascending=False),
        "NMI (geometric mean)": pivot_by_dataset("nmi").join(published_dtcsc.iloc[:, 0]),
        "Rand index": pivot_by_dataset("rand").join(published_dtcsc.iloc[:, 1]),
        "ARI": pivot_by_dataset("ari"),
        "CPU seconds": _append_mean_row(pivot_by_dataset("cpu_s")).map("{:.1f}".format, na_action="ignore"),
        "Linear-probe accuracy": _append_mean_row(pivot_by_dataset("probe", probed)),
        "DTCSC's NMI by seed": _append_mean_row(pivot_by_dataset("nmi", fine_tuned_fits, "seed")),
        "DTCSC's NMI by seed, without fine-tuning": _append_mean_row(
            pivot_by_dataset("nmi", pretrained_fits, "seed")
        ),
        "DTCSC's ablations on ECGFiveDays": ablations[["seeds", *METRICS, "pretrained_nmi"]].join(
            pd.Series(PUBLISHED_ABLATIONS, name="published nmi")
        ),
        "DTCSC's NMI on Meat with noise": dtcsc_means.query(
            "dataset == 'Meat' and variant not in @DESIGN_ALTERNATIVES"
        )
        .pivot(index="snr_db", columns="variant", values="nmi")
        .reindex(["clean", "20", "10", "0", "-10"]),
        "DTCSC's NMI under other choices": _append_mean_row(pivot_by_dataset("nmi", alternatives, "variant")),
    }
    sections = [
        "# Ten UCR datasets, pooled",
        "From `fits.csv`, by `python -m experiments.archive networks`, as means over seeds. "
        "A dash: not run, or unknown.",
        f"DTCSC is fine-tuned for up to {METHODS['dtcsc']['finetune_epochs']} epochs, except where marked. "
        "By default it is not fine-tuned, and of that state only the NMI was recorded.",
        "Its ablations, noise and choices use only the seeds that all of them have.",
    ]
    sections += [f"## {title}\n\n{_format_markdown(table)}" for title, table in tables.items()]
    output_path.write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def _average_over_seeds(fits: pd.DataFrame) -> pd.DataFrame:
    groups = fits.groupby(["dataset", "method", "variant", "snr_db"], sort=False)
    return groups.mean().assign(seeds=groups.size()).reset_index()


def _append_mean_row(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean(skipna=False).to_frame("mean").T]).rename_axis(table.index.name)


def _format_markdown(table: pd.DataFrame) -> str:
    def format_value(value: object) -> str:
        return "–" if pd.isna(value) else f"{value:.3f}" if isinstance(value, float) else str(value)

    flat = table.reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(format_value, row))} |" for row in rows)
