//! The draws of a step.

use std::collections::BTreeMap;

use nalgebra::DMatrix;

use crate::{Error, Result, ensure, forest::Recorder};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub forest: Option<Recorder>,
    /// Each unknown's values, draw after draw.
    pub values: BTreeMap<String, Vec<f64>>,
    /// The traces of the steps within this one.
    pub parts: Vec<Trace>,
}

impl Trace {
    pub fn push(&mut self, name: &str, values: &[f64]) -> Result<()> {
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::Numerical(format!("a draw of {name} is not finite")));
        }
        match self.values.get_mut(name) {
            Some(draws) => draws.extend_from_slice(values),
            None => drop(self.values.insert(name.to_owned(), values.to_vec())),
        }
        Ok(())
    }

    pub fn part(&mut self, index: usize) -> &mut Self {
        if self.parts.len() <= index {
            self.parts.resize_with(index + 1, Self::default);
        }
        &mut self.parts[index]
    }

    /// The only draw of an unknown that has `len` values, if the trace holds it.
    pub fn get(&self, name: &str, len: usize) -> Result<Option<&[f64]>> {
        let Some(values) = self.values.get(name) else { return Ok(None) };
        ensure!(
            values.len() == len && values.iter().all(|value| value.is_finite()),
            "the {name} to start from must be {len} finite numbers"
        );
        Ok(Some(values))
    }

    /// As [`Self::get`], for a symmetric matrix.
    pub fn matrix(&self, name: &str, dim: usize) -> Result<Option<DMatrix<f64>>> {
        Ok(self.get(name, dim * dim)?.map(|values| DMatrix::from_column_slice(dim, dim, values)))
    }
}
