//! Reads the dataclasses of `covary.sampler.parts`.

use covary_core::{
    covariance::CovariancePrior,
    forest::{GrowthSettings, TreeSettings},
    model::*,
};
use nalgebra::DMatrix;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::{exceptions::PyTypeError, prelude::*};

/// For `alpha=None`, which samples the root's chance of splitting and leaves this below it.
const USUAL_ALPHA: f64 = 0.95;

/// An object's attributes, by name.
struct Fields<'py>(Bound<'py, PyAny>);

pub fn columns(matrix: &PyReadonlyArray2<f64>) -> Vec<Vec<f64>> {
    matrix.as_array().columns().into_iter().map(|column| column.to_vec()).collect()
}

pub fn matrix(matrix: &PyReadonlyArray2<f64>) -> DMatrix<f64> {
    let matrix = matrix.as_array();
    DMatrix::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[[row, column]])
}

impl<'py> Fields<'py> {
    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.0.getattr(name)?.extract().map_err(Into::into)
    }

    fn within(&self, name: &str) -> PyResult<Self> {
        self.0.getattr(name).map(Self)
    }

    fn vector<T: Element + Clone + 'static>(&self, name: &str) -> PyResult<Vec<T>> {
        Ok(self.get::<PyReadonlyArray1<T>>(name)?.as_array().to_vec())
    }

    fn matrix(&self, name: &str) -> PyResult<DMatrix<f64>> {
        Ok(matrix(&self.get(name)?))
    }

    fn columns(&self, name: &str) -> PyResult<Vec<Vec<f64>>> {
        Ok(self.get::<Option<_>>(name)?.as_ref().map(columns).unwrap_or_default())
    }

    /// A covariance prior, with a single scale or flag repeated `dim` times.
    fn prior(&self, name: &str, dim: usize) -> PyResult<Option<CovariancePrior>> {
        fn spread<T: Clone>(values: Vec<T>, dim: usize) -> Vec<T> {
            if values.len() == 1 { vec![values[0].clone(); dim] } else { values }
        }
        let prior = self.within(name)?;
        if prior.0.is_none() {
            return Ok(None);
        }
        Ok(Some(CovariancePrior {
            dof: prior.get("dof")?,
            scales: spread(prior.vector("scale")?, dim),
            half_t: spread(prior.vector("half_t")?, dim),
            diagonal: prior.get("diagonal")?,
        }))
    }

    fn forest(&self, n_columns: usize) -> PyResult<ForestSettings> {
        let trees = self.within("trees")?;
        let weights: Option<Vec<f64>> = trees.get("variable_weights")?;
        let alpha: Option<f64> = trees.get("alpha")?;
        Ok(ForestSettings {
            n_trees: trees.get("n_trees")?,
            trees: TreeSettings {
                alpha: alpha.unwrap_or(USUAL_ALPHA),
                beta: trees.get("beta")?,
                min_leaf: trees.get("min_samples_leaf")?,
                max_depth: trees.get::<Option<_>>("max_depth")?.unwrap_or(usize::MAX),
                weights: weights.unwrap_or_else(|| vec![1.0; n_columns]),
            },
            growth: GrowthSettings {
                grid: trees.get("grid_size")?,
                n_columns: trees.get::<Option<_>>("max_features")?.unwrap_or(usize::MAX),
            },
            samples_root: alpha.is_none(),
            sparse_after: trees.get("sparse_after")?,
        })
    }

    fn mean(&self, n_columns: usize) -> PyResult<MeanPart> {
        let leaf_cov = self.matrix("leaf_cov")?;
        let outcomes: Option<Vec<usize>> = self.get("outcomes")?;
        Ok(MeanPart {
            forest: self.forest(n_columns)?,
            outcomes: outcomes.unwrap_or_else(|| (0..leaf_cov.nrows()).collect()),
            basis: self.columns("basis")?,
            leaf_prior: self.prior("leaf_prior", leaf_cov.nrows())?,
            leaf_cov,
        })
    }

    fn rate(&self, n_columns: usize) -> PyResult<RatePart> {
        let (shape, rate) = self.get("leaf_prior")?;
        Ok(RatePart { forest: self.forest(n_columns)?, shape, rate })
    }

    fn coding(&self, n_columns: usize) -> PyResult<CodingPart> {
        let forests = self.get::<Vec<Bound<PyAny>>>("forests")?.into_iter();
        Ok(CodingPart {
            forests: forests.map(|forest| Self(forest).mean(n_columns)).collect::<PyResult<_>>()?,
            treated: self.vector("treated")?,
            start: self.get("codes")?,
            variance: self.get("variance")?,
        })
    }

    fn effects(&self) -> PyResult<EffectsPart> {
        let cov = self.matrix("cov")?;
        Ok(EffectsPart {
            groups: self.vector("groups")?,
            n_groups: self.get("n_groups")?,
            basis: self.columns("basis")?,
            prior: self.prior("prior", cov.nrows())?,
            factor_cov: self.matrix("factor_cov")?,
            mean: self.vector("mean")?.into(),
            factor_mean: self.vector("factor_mean")?.into(),
            cov,
        })
    }
}

/// The part that a dataclass describes, for data with `n_columns` predictors.
pub fn read(part: Bound<PyAny>, n_columns: usize) -> PyResult<Part> {
    let (kind, part) = (part.get_type().name()?, Fields(part));
    Ok(match &*kind.to_cow()? {
        "MeanForest" => Part::Mean(part.mean(n_columns)?),
        "CodedForests" => Part::Coding(part.coding(n_columns)?),
        "RandomEffects" => Part::Effects(part.effects()?),
        "VarianceForest" => Part::Variance(part.rate(n_columns)?),
        "Noise" => {
            let start = part.matrix("error_cov")?;
            let prior = part.prior("prior", start.nrows())?;
            Part::Noise(NoisePart { start, prior, independent_for: part.get("independent_for")? })
        }
        "Latent" => Part::Latent(LatentPart {
            rows: part.vector("rows")?,
            direction: part.vector("direction")?,
            positive: part.get("positive")?,
        }),
        "OrdinalForest" => Part::Ordinal(OrdinalPart {
            forest: part.rate(n_columns)?,
            classes: part.vector("classes")?,
            intercepts: part.vector("intercepts")?,
            prior: part.get("intercept_prior")?,
            n_fixed: part.get("n_fixed")?,
        }),
        "MultinomialForests" => Part::Multinomial(MultinomialPart {
            forest: part.rate(n_columns)?,
            classes: part.vector("classes")?,
            intercepts: part.vector("intercepts")?,
        }),
        other => return Err(PyTypeError::new_err(format!("a {other} is not a part of a sampler"))),
    })
}
