"""One update of random effects at a time."""

from typing import Any

import numpy as np

from covary import _checks
from covary._input import check_rows, read_vector
from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree._datasets import CppRNG, Outcome, RandomEffectsDataset, expect, index
from covary.r_compat.stochtree._effect_samples import (
    RandomEffectSamples,
    RandomEffectsTracker,
    effects_basis,
    positions_among,
)
from covary.r_compat.stochtree._forest_model import kernel_data
from covary.r_compat.stochtree._leaf_scale import square
from covary.sampler import Chain, CovariancePrior, RandomEffects, Trace


def variance_prior(shape: float, scale: float) -> CovariancePrior:
    """Independent IG(``shape``, ``scale``) variances."""
    return CovariancePrior(2 * shape, 2 * scale, diagonal=True)


class RandomEffectsModel:
    """The current values and the priors of one term, with ``alpha * xi[g]`` for group g."""

    def __init__(self, num_components: int, num_groups: int) -> None:
        self.num_components = dim = _checks.integer("num_components", num_components, 1, 10_000)
        self.num_groups = _checks.integer("num_groups", num_groups, 1)
        self._alpha, self._xi = np.ones(dim), np.zeros((self.num_groups, dim))
        self._alpha_cov, self._xi_cov = np.eye(dim), np.eye(dim)
        self._shape, self._scale = 1.0, 1.0

    def set_working_parameter(self, value: Any) -> None:
        self._alpha = read_vector(np.ravel(value), "value", self.num_components).copy()

    def set_group_parameters(self, value: Any) -> None:
        """``value`` is (component, group)."""
        shape = self.num_components, self.num_groups
        if np.atleast_2d(value).shape != shape:
            raise ValueError(f"value must have the shape {shape}, not {np.shape(value)}")
        self._xi = read_vector(np.ravel(value), "value").reshape(shape).T.copy()

    def set_working_parameter_cov(self, value: Any) -> None:
        self._alpha_cov = square("value", value, self.num_components)

    def set_group_parameter_cov(self, value: Any) -> None:
        self._xi_cov = square("value", value, self.num_components)

    def set_variance_prior_shape(self, value: float) -> None:
        self._shape = _checks.number("value", value, 0, ends="[)")

    def set_variance_prior_scale(self, value: float) -> None:
        self._scale = _checks.number("value", value, 0, ends="[)")

    def _groups(self, dataset: RandomEffectsDataset, tracker: RandomEffectsTracker) -> np.ndarray:
        labels = expect("rfx_tracker", tracker, RandomEffectsTracker).labels
        if len(labels) != self.num_groups:
            raise ValueError(
                f"the model has {self.num_groups} groups, but the tracker {len(labels)}"
            )
        found = expect("rfx_dataset", dataset, RandomEffectsDataset).group_labels
        return positions_among(labels, found, "rfx_dataset")

    def predict(
        self, rfx_dataset: RandomEffectsDataset, rfx_tracker: RandomEffectsTracker
    ) -> np.ndarray:
        groups = self._groups(rfx_dataset, rfx_tracker)
        basis = effects_basis(rfx_dataset.basis, len(groups), self.num_components, "the basis")
        return np.einsum("rc,rc->r", (self._alpha * self._xi)[groups], basis)

    def _take(self, draw: Trace) -> None:
        self.set_working_parameter(draw["alpha"])
        self.set_group_parameters(draw["xi"].reshape(-1, self.num_components).T)
        self._xi_cov = draw["cov"][0]

    def _account(
        self, dataset: RandomEffectsDataset, tracker: RandomEffectsTracker, residual: Any
    ) -> None:
        fitted = self.predict(dataset, tracker)
        check_rows("rfx_dataset", len(fitted), len(tracker.fitted))
        expect("residual", residual, Outcome).add_vector(tracker.fitted - fitted)
        tracker.fitted = fitted

    def sample_random_effect(
        self,
        rfx_dataset: RandomEffectsDataset,
        residual: Outcome,
        rfx_tracker: RandomEffectsTracker,
        rfx_samples: RandomEffectSamples,
        keep_sample: bool,
        global_variance: float,
        rng: CppRNG,
    ) -> None:
        """Draws the groups' parameters, the working parameter and the variances, in that order."""
        self._account(rfx_dataset, rfx_tracker, residual)
        y = (residual.values + rfx_tracker.fitted)[:, None]
        data = kernel_data(np.zeros_like(y), y, rfx_dataset.precisions(), 2)
        chain = Chain(data, expect("rng", rng, CppRNG).generator)
        chain.error_cov = _checks.number("global_variance", global_variance, 0)
        groups, prior = (
            self._groups(rfx_dataset, rfx_tracker),
            variance_prior(self._shape, self._scale),
        )
        step = chain.add(
            RandomEffects(
                groups, self._xi_cov, prior, rfx_dataset.basis, self._alpha_cov, self.num_groups
            )
        )
        step.restore(Trace(values={"alpha": self._alpha, "xi": self._xi}))
        step.update()
        draw = step.current()
        if _checks.flag("keep_sample", keep_sample):
            expect("rfx_samples", rfx_samples, RandomEffectSamples).append(draw, rfx_tracker.labels)
        self._take(draw)
        self._account(rfx_dataset, rfx_tracker, residual)


@mirror("stochtree")
def createRandomEffectsModel(num_components: int, num_groups: int) -> RandomEffectsModel:
    """The sampler of one term of random effects."""
    return RandomEffectsModel(num_components, num_groups)


@mirror("stochtree")
def resetRandomEffectsModel(
    rfx_model: RandomEffectsModel,
    rfx_samples: RandomEffectSamples,
    sample_num: int,
    sigma_alpha_init: Any,
) -> None:
    """Sets a model to one sample, counted from 0."""
    number = index("sample_num", sample_num, rfx_samples.num_samples())
    rfx_model.set_working_parameter_cov(sigma_alpha_init)
    rfx_model._take(rfx_samples.trace.select([number]))


@mirror("stochtree")
def rootResetRandomEffectsModel(
    rfx_model: RandomEffectsModel,
    alpha_init: Any,
    xi_init: Any,
    sigma_alpha_init: Any,
    sigma_xi_init: Any,
    sigma_xi_shape: float,
    sigma_xi_scale: float,
) -> None:
    """Sets each of a model's values and priors."""
    rfx_model.set_working_parameter(alpha_init)
    rfx_model.set_group_parameters(xi_init)
    rfx_model.set_working_parameter_cov(sigma_alpha_init)
    rfx_model.set_group_parameter_cov(sigma_xi_init)
    rfx_model.set_variance_prior_shape(sigma_xi_shape)
    rfx_model.set_variance_prior_scale(sigma_xi_scale)


@mirror("stochtree")
def resetRandomEffectsTracker(
    rfx_tracker: RandomEffectsTracker,
    rfx_model: RandomEffectsModel,
    rfx_dataset: RandomEffectsDataset,
    residual: Outcome,
    rfx_samples: RandomEffectSamples,
) -> None:
    """Makes the residual true to the model's current values."""
    expect("rfx_samples", rfx_samples, RandomEffectSamples)
    rfx_model._account(rfx_dataset, rfx_tracker, residual)


@mirror("stochtree")
def rootResetRandomEffectsTracker(
    rfx_tracker: RandomEffectsTracker,
    rfx_model: RandomEffectsModel,
    rfx_dataset: RandomEffectsDataset,
    residual: Outcome,
) -> None:
    """Makes the residual true to the model's current values."""
    rfx_model._account(rfx_dataset, rfx_tracker, residual)
