"""One sweep of a forest at a time, and the two variance updates that go with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._input import Schema, check_rows
from covary._run import seed_from
from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree._config import ForestModelConfig, GlobalModelConfig, TreePrior
from covary.r_compat.stochtree._covariates import missing_lowest
from covary.r_compat.stochtree._datasets import (
    CppRNG,
    ForestDataset,
    Outcome,
    expect,
    whole_numbers,
)
from covary.r_compat.stochtree._draws import Draws
from covary.r_compat.stochtree._forest import VARIANCE_LEAVES, Forest, check_alike
from covary.r_compat.stochtree._forest_samples import ForestSamples
from covary.r_compat.stochtree._leaf_scale import LeafScale, LogVariance
from covary.r_compat.stochtree._tree import MAX_CATEGORIES
from covary.sampler import Chain, Data, MeanForest, Part, Trace, Trees, VarianceForest

_UNORDERED = 2


def kernel_data(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, grid_size: int, types: Any = ()
) -> Data:
    """Coded covariates as the kernel takes them. ``y`` is (row, outcome)."""
    width = X.shape[1]
    schema = Schema([str(j) for j in range(width)], False, ["number"] * width, [None] * width)
    for j in np.flatnonzero(np.equal(types, _UNORDERED)).tolist():
        codes = whole_numbers(f"the unordered feature {j}", X[:, j], 0, MAX_CATEGORIES - 1)
        schema.kinds[j], schema.levels[j] = "category", list(range(codes.max() + 1))
    return Data(schema, np.asfortranarray(missing_lowest(X)), y, weights, max(255, grid_size))


def _part(config: ForestModelConfig, prior: TreePrior, basis: Any, scale: LeafScale) -> Part:
    chosen = config.sweep_update_indices
    trees = Trees(
        config.num_trees if chosen is None else len(chosen),
        prior.alpha,
        prior.beta,
        prior.min_samples_leaf,
        None if prior.max_depth < 0 else prior.max_depth,
        config.variable_weights,
        grid_size=config.cutpoint_grid_size,
        max_features=config.num_features_subsample,
    )
    if config.leaf_model_type == VARIANCE_LEAVES:
        return VarianceForest(trees, (config.variance_forest_shape, config.variance_forest_scale))
    return MeanForest(
        trees, scale.variance, basis=scale.basis(basis if config.leaf_model_type else None)
    )


@dataclass(eq=False)
class _Inputs:
    """What a running sweep was built from: objects by identity, and settings by value."""

    objects: tuple[Any, ...]
    settings: list[Any]

    def same(self, other: "_Inputs") -> bool:
        identical = all(a is b for a, b in zip(self.objects, other.objects, strict=True))
        return identical and self.settings == other.settings


class _Sweeper:
    """The kernel's chain for the trees that a sweep updates."""

    def __init__(
        self, data: Data, part: Part, seed: int, draw: Draws, chosen: Any, scale: LeafScale
    ) -> None:
        self.chain = Chain(data, seed)
        self.step, self.chosen, self.scale = self.chain.add(part), chosen, scale
        self.moving = draw if chosen is None else Draws([[draw.trees[0][t] for t in chosen]])
        self.step.restore(Trace(scale.to_kernel(self.moving, data.X.shape[1])))
        self.draw = draw
        self.read()

    def read(self) -> None:
        forest = self.step.current().forest
        assert forest is not None
        self.moving = self.scale.from_kernel(forest)
        if self.chosen is None:
            self.draw = self.moving
        else:
            new = dict(zip(self.chosen.tolist(), self.moving.trees[0], strict=True))
            self.draw = Draws([[new.get(t, tree) for t, tree in enumerate(self.draw.trees[0])]])


class ForestModel(TreePrior):
    """The sampler of one forest. ``fitted`` is the prediction that the residual allows for.

    ``prepared`` is the residual as ``prepare_for_sampler`` left it.
    """

    def __init__(
        self,
        forest_dataset: ForestDataset,
        feature_types: Any,
        num_trees: int,
        n: int | None,
        alpha: float,
        beta: float,
        min_samples_leaf: int,
        max_depth: int = -1,
    ) -> None:
        super().__init__(alpha, beta, min_samples_leaf, max_depth)
        n_rows, width = expect("forest_dataset", forest_dataset, ForestDataset).covariates.shape
        if (n or n_rows, np.size(feature_types)) != (n_rows, width):
            raise ValueError(
                f"num_observations and num_features must be the dataset's, {n_rows} and {width}"
            )
        self.fitted: np.ndarray | None = None
        self.prepared: np.ndarray | None = None
        self._is_mean = True
        self._n_rows, self._n_trees, self._configured = n_rows, num_trees, self.settings()
        self._running: tuple[_Inputs, _Sweeper] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_running": None}

    def get_cached_forest_predictions(self) -> np.ndarray:
        """The forest's last predictions; for a variance forest, their logarithms."""
        if self.fitted is None:
            return np.zeros(self._n_rows)
        return self.fitted.copy() if self._is_mean else np.log(self.fitted)

    def account(
        self, fitted: np.ndarray, dataset: Any, outcome: Any, is_mean: bool, fresh: bool = False
    ) -> None:
        """Puts a new prediction in the place of the last, in the residual or in the weights.

        A ``fresh`` residual has not lost the last prediction.
        """
        check_rows("the dataset", len(fitted), self._n_rows)
        check_rows("the outcome", len(expect("residual", outcome, Outcome).values), self._n_rows)
        if is_mean:
            last = 0.0 if fresh or self.fitted is None else self.fitted
            outcome.values = outcome.values - (fitted - last)
        else:
            weights = dataset.variance_weights
            kept = 1.0 if weights is None else weights / (1 if self.fitted is None else self.fitted)
            dataset.update_variance_weights(kept * fitted)
        self.fitted, self._is_mean = fitted, is_mean
        self.prepared = outcome.values if fresh else None

    def propagate_basis_update(
        self, dataset: ForestDataset, outcome: Outcome, active_forest: Forest
    ) -> None:
        """Brings the residual up to date after ``dataset.update_basis``."""
        self.account(active_forest.predict(dataset), dataset, outcome, True)

    def propagate_residual_update(self, residual: Outcome) -> None:
        """Subtracts the forest's predictions after ``residual.update_data``."""
        residual.subtract_vector(self.get_cached_forest_predictions())

    def sample_one_iteration(
        self,
        forest_dataset: ForestDataset,
        residual: Outcome,
        forest_samples: ForestSamples | None,
        active_forest: Forest,
        rng: CppRNG,
        forest_model_config: ForestModelConfig,
        global_model_config: GlobalModelConfig,
        num_threads: int = 1,
        keep_forest: bool = True,
        gfr: bool = True,
    ) -> None:
        """Updates each tree by grow-from-root or by MCMC, and the residual or the weights."""
        dataset, forest = expect("forest_dataset", forest_dataset, ForestDataset), active_forest
        config = expect("forest_model_config", forest_model_config, ForestModelConfig)
        expect("global_model_config", global_model_config, GlobalModelConfig)
        self._check(expect("active_forest", forest, Forest), config)
        if _checks.flag("keep_forest", keep_forest):
            check_alike(
                "forest_samples", expect("forest_samples", forest_samples, ForestSamples), forest
            )
        is_mean = config.leaf_model_type != VARIANCE_LEAVES
        sweeper = self._sweeper(dataset, residual, forest, expect("rng", rng, CppRNG), config)
        chain, weights = sweeper.chain, dataset.precisions()
        if is_mean:
            sweeper.step.restore(Trace(values={"leaf_cov": config.leaf_model_scale[:1, :1].copy()}))
        else:
            own = (
                self.fitted if sweeper.chosen is None else forest._predict(sweeper.moving, dataset)
            )
            weights = np.ravel(own) * (1 if weights is None else weights)  # type: ignore[arg-type]
        chain.residuals, chain.weights = residual.values, weights
        chain.error_cov = global_model_config.global_error_variance
        running, self._running = self._running, None  # An interrupted sweep is thrown away.
        sweeper.step.update(_checks.flag("gfr", gfr))
        sweeper.read()
        self._running, forest.draw = running, sweeper.draw
        self.account(forest.predict(dataset), dataset, residual, is_mean)
        if keep_forest and forest_samples is not None:
            forest_samples.append(forest.draw)

    def _check(self, forest: Forest, config: ForestModelConfig) -> None:
        kind = config.leaf_model_type
        if kind > VARIANCE_LEAVES:
            raise ValueError(
                "leaf_model_type 4 has no step of its own: use bart() with a cloglog link, "
                "or covary.sampler.OrdinalForest"
            )
        wanted = Forest(
            1, config.leaf_dimension, kind in (0, VARIANCE_LEAVES), kind == VARIANCE_LEAVES
        )
        check_alike(f"for leaf_model_type {kind}, active_forest", forest, wanted)
        if not forest.num_trees() == config.num_trees == self._n_trees:
            raise ValueError("the forest, its model and its config must have the same num_trees")

    def _sweeper(
        self, dataset: ForestDataset, residual: Outcome, forest: Forest, rng: CppRNG, config: Any
    ) -> _Sweeper:
        """The running sweep, which is built again if anything but the variances has changed."""
        for key, value in config.settings().items():
            if value != self._configured[key]:
                vars(self)[key] = self._configured[key] = value
        is_mean, matrix = config.leaf_model_type != VARIANCE_LEAVES, config.leaf_model_scale
        settings = vars(config) | self.settings() | {"leaf_model_scale": matrix / matrix[0, 0]}
        inputs = _Inputs(
            (dataset.covariates, dataset.basis, rng),
            [
                value.tolist() if isinstance(value, np.ndarray) else value
                for value in settings.values()
            ],
        )
        if self._running and self._running[0].same(inputs) and self._running[1].draw is forest.draw:
            return self._running[1]
        forest.predict(dataset)  # Refuses a dataset that the forest cannot read.
        scale = LeafScale("leaf_model_scale", matrix, len(matrix)) if is_mean else LogVariance()
        X, grid = dataset.covariates, config.cutpoint_grid_size
        data = kernel_data(X, np.zeros((len(X), 1)), None, grid, config.feature_types)
        part, seed = _part(config, self, dataset.basis, scale), seed_from(rng.generator)
        sweeper = _Sweeper(data, part, seed, forest.draw, config.sweep_update_indices, scale)
        self._running, forest.draw = (inputs, sweeper), sweeper.draw
        self.account(forest.predict(dataset), dataset, residual, is_mean)
        return sweeper


@mirror("stochtree")
def createForestModel(
    forest_dataset: ForestDataset,
    forest_model_config: ForestModelConfig,
    global_model_config: GlobalModelConfig,
) -> ForestModel:
    """The sampler of one forest."""
    config = expect("forest_model_config", forest_model_config, ForestModelConfig)
    expect("global_model_config", global_model_config, GlobalModelConfig)
    sizes = config.feature_types, config.num_trees, config.num_observations
    return ForestModel(forest_dataset, *sizes, **config.settings())


@mirror("stochtree")
def resetForestModel(
    forest_model: ForestModel,
    forest: Forest,
    dataset: ForestDataset,
    residual: Outcome,
    is_mean_model: bool,
) -> None:
    """Makes the residual, or a variance forest's weights, true to ``forest``."""
    fitted, is_mean = forest.predict(dataset), _checks.flag("is_mean_model", is_mean_model)
    expect("forest_model", forest_model, ForestModel).account(fitted, dataset, residual, is_mean)


def _inverse_gamma(rng: CppRNG, shape: float, scale: float) -> float:
    return float(scale / expect("rng", rng, CppRNG).generator.gamma(shape))


def _prior(a: float, b: float) -> tuple[float, float]:
    return _checks.number("a", a, 0, ends="[)"), _checks.number("b", b, 0, ends="[)")


@mirror("stochtree")
def sampleGlobalErrorVarianceOneIteration(
    residual: Outcome, dataset: ForestDataset, rng: CppRNG, a: float, b: float
) -> float:
    """A draw of the error variance under an IG(``a``, ``b``) prior."""
    errors, (a, b) = expect("residual", residual, Outcome).values, _prior(a, b)
    check_rows(
        "residual", len(errors), expect("dataset", dataset, ForestDataset).num_observations()
    )
    weighted = errors if dataset.variance_weights is None else errors / dataset.variance_weights
    return _inverse_gamma(rng, a + len(errors) / 2, b + errors @ weighted / 2)


@mirror("stochtree")
def sampleLeafVarianceOneIteration(forest: Forest, rng: CppRNG, a: float, b: float) -> float:
    """A draw of the leaves' variance under an IG(``a`` / 2, ``b`` / 2) prior, as in R."""
    values, (a, b) = expect("forest", forest, Forest).draw.values(), _prior(a, b)
    return _inverse_gamma(rng, (a + len(values)) / 2, (b + values @ values) / 2)
