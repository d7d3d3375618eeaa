"""The text of `Auto.explanation_`."""

from typing import Literal

from tscbench.clusterers.auto.fusion import Fusion
from tscbench.clusterers.auto.views import VIEW_DESCRIPTIONS
from tscbench.clusterers.denoised.denoiser import Denoiser

Structure = Literal["clear", "weak", "none"]

_MIN_DESCRIBED_WEIGHT = 0.1


def explain_templates(denoiser: Denoiser, k: int, confidence: float, structure: Structure) -> str:
    basis = "Fourier" if denoiser.basis.name == "fourier" else "wavelet"
    coefficients = f"{denoiser.n_kept} {basis} coefficient{'s' if denoiser.n_kept > 1 else ''}"
    if structure == "none":
        return (
            "auto found no structure: the series differ from one another little more than noise would make "
            f"them. The {k} clusters come from the denoised view ({coefficients}) and may be arbitrary."
        )
    verdict = (
        "The groups are clear." if structure == "clear" else "The groups overlap, or are fewer than that."
    )
    return (
        f"auto used the denoised view alone ({coefficients}; {denoiser.noise_share:.0%} "
        f"of the variance is noise), because {k} fixed shapes leave nothing but noise unexplained. {verdict} "
        f"On average, a series is in its cluster with probability {confidence:.2f}."
    )


def explain_fusion(fusion: Fusion, k: int, structure: Structure) -> str:
    described_views = [
        f"{name} ({VIEW_DESCRIPTIONS[name]}) {weight:.0%}"
        for name, weight in fusion.weights.items()
        if weight >= _MIN_DESCRIBED_WEIGHT
    ]
    minor_views = [name for name, weight in fusion.weights.items() if weight < _MIN_DESCRIBED_WEIGHT]
    views = "; ".join(described_views) + (
        f"; and a little of {', '.join(minor_views)}" if minor_views else ""
    )
    sharpness = f"best sharpness {max(fusion.sharpness.values()):.1f}, where data without groups have about 1"
    weighting = (
        f"weighted its views by how sharply each splits into {k} groups, and how well they agree: {views}."
    )
    if structure == "none":
        return (
            f"auto found no structure: in no view do the series split into {k} groups better than a "
            f"single Gaussian does, so the clusters may be arbitrary. It {weighting}"
        )
    if structure == "clear":
        return f"auto {weighting} The groups are clear ({sharpness})."
    return (
        f"auto {weighting} There are signs of structure, but no firm split ({sharpness}): "
        "the groups may overlap, lie on a continuum or differ in number."
    )


def explain_trivial(k: int, n_distinct: int) -> str:
    if n_distinct == 1:
        return "auto found no structure: all the series are the same."
    if k == 1:
        return "auto compared no views, because one cluster was asked for."
    return f"auto compared no views: there are only {n_distinct} distinct series, and each is a cluster."
