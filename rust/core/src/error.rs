//! What can go wrong, sorted by whose problem it is.

/// An error that the bindings turn into one Python exception type per variant.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad input. The message names the argument.
    #[error("{0}")]
    Invalid(String),
    /// Valid input on which the arithmetic broke down.
    #[error("{0}")]
    Numerical(String),
    /// A buffer that the machine cannot hold.
    #[error("{what} would need {:.1} GB of memory", bytes / 1e9)]
    Memory { what: &'static str, bytes: f64 },
    /// The operating system refused a resource.
    #[error("{0}")]
    System(String),
    /// The caller asked the work to stop.
    #[error("cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::Invalid(format!($($message)+)).into()),
        }
    };
}

/// A buffer with one `value` for each cell of `shape`; an error, where `vec!` would abort.
pub fn try_filled<T: Clone>(value: T, shape: &[usize], what: &'static str) -> Result<Vec<T>> {
    let too_large = || Error::Memory {
        what,
        bytes: shape.iter().map(|&n| n as f64).product::<f64>() * size_of::<T>() as f64,
    };
    let len = shape.iter().try_fold(1_usize, |len, &n| len.checked_mul(n)).ok_or_else(too_large)?;
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(len).map_err(|_| too_large())?;
    buffer.resize(len, value);
    Ok(buffer)
}
