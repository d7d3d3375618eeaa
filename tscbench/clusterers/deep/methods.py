"""Clusterers that train a neural network, or use a pretrained one."""

from functools import partial

from tscbench.contract.method import Method

DICOT_MIN_LENGTH = 6  # the minimum length that gives two blocks

_network = partial(Method, family="deep", extra="deep", libraries=("torch",), version="2")
_autoencoder = partial(
    _network,
    source="Middlehurst et al., aeon: a Python toolkit for learning from time series, JMLR 2024",
    reference_extra="aeon-deep",
    warm_up_params={"n_epochs": 1},
    cost_parameters=("n_epochs",),
)

_dicot = partial(
    _network,
    source="Shamba, Bach and Taylor, Divide and Contrast, ICML 2026 (arXiv:2605.21241)",
    min_length=DICOT_MIN_LENGTH,
)
_DEC_WARM_UP = {"pretrain_steps": 1, "max_steps": 1}

METHODS: tuple[Method, ...] = (
    _autoencoder(
        name="aefcn",
        builder="tscbench.clusterers.deep.autoencoders:AEFCN",
        defaults={
            "n_filters": None,
            "kernel_size": None,
            "batch_size": 32,
            "precision": "auto",
            "latent_space_dim": 128,
            "n_layers": 3,
            "n_epochs": 2000,
        },
        reference_builder="tscbench.clusterers.deep.aeon_reference:ReferenceAEFCN",
    ),
    _autoencoder(
        name="aeresnet",
        builder="tscbench.clusterers.deep.autoencoders:AEResNet",
        defaults={
            "n_filters": None,
            "kernel_size": None,
            "batch_size": 32,
            "precision": "auto",
            "n_residual_blocks": 3,
            "n_conv_per_residual_block": 3,
            "n_epochs": 1500,
        },
        reference_builder="tscbench.clusterers.deep.aeon_reference:ReferenceAEResNet",
    ),
    _network(
        name="dtcsc",
        source="Wang, Xu, Xu et al., Intelligent Data Analysis (doi:10.1177/1088467X251413367)",
        builder="tscbench.clusterers.deep.dtcsc:DTCSC",
        defaults={
            "spectral_filter": True,
            "wing_loss": True,
            "instance_loss": True,
            "temporal_loss": True,
            "pretrain_epochs": 25,
            "finetune_epochs": 0,
            "clustering_weight": 0.1,
            "fuzziness": 2.0,
            "tol": 0.01,
            "depth": None,
            "batch_size": 16,
            "pyramid": True,
            "masked_share": 0.5,
            "average_weights": True,
        },
        warm_up_params={"pretrain_epochs": 1, "finetune_epochs": 1},
        cost_parameters=("pretrain_epochs", "finetune_epochs"),
        version="4",
    ),
    _dicot(
        name="dicot",
        builder="tscbench.clusterers.deep.dicot:DiCOT",
        defaults={
            "min_blocks": 2,
            "max_blocks": 10,
            "overlap": 0.5,
            "temperature": 0.07,
            "n_steps": None,
            "batch_size": 8,
            "learning_rate": 0.0003,
        },
        warm_up_params={"n_steps": 1},
        cost_parameters=("n_steps",),
    ),
    _dicot(name="dicot_untrained", builder="tscbench.clusterers.deep.dicot:UntrainedDiCOT"),
    _network(
        name="ts2vec",
        source="Yue et al., TS2Vec: Towards Universal Representation of Time Series, AAAI 2022",
        builder="tscbench.clusterers.deep.ts2vec:TS2Vec",
        defaults={"n_steps": None, "batch_size": 8, "learning_rate": 0.001},
        warm_up_params={"n_steps": 1},
        cost_parameters=("n_steps",),
    ),
    _network(
        name="dec",
        source="Xie, Girshick and Farhadi, Unsupervised Deep Embedding for Clustering Analysis, ICML 2016",
        builder="tscbench.clusterers.deep.dec:DEC",
        defaults={
            "pretrain_steps": 1000,
            "max_steps": 2000,
            "batch_size": 64,
            "learning_rate": 0.001,
            "tol": 0.001,
        },
        warm_up_params=_DEC_WARM_UP,
        version="3",
        cost_parameters=("pretrain_steps", "max_steps"),
    ),
    _network(
        name="idec",
        source="Guo et al., Improved Deep Embedded Clustering with Local Structure Preservation, IJCAI 2017",
        builder="tscbench.clusterers.deep.dec:IDEC",
        defaults={
            "pretrain_steps": 1000,
            "max_steps": 2000,
            "batch_size": 64,
            "learning_rate": 0.001,
            "tol": 0.001,
            "clustering_weight": 0.1,
        },
        warm_up_params=_DEC_WARM_UP,
        version="3",
        cost_parameters=("pretrain_steps", "max_steps"),
    ),
    Method(
        name="chronos",
        family="foundation",
        source="Ansari et al., Chronos: Learning the Language of Time Series, TMLR 2024",
        builder="tscbench.clusterers.deep.chronos:Chronos",
        defaults={"model": "amazon/chronos-bolt-tiny", "revision": None, "n_points": 512, "n_components": 20},
        directory_parameters=("model",),
        libraries=("chronos-forecasting", "torch", "transformers"),
        extra="chronos",
    ),
)
