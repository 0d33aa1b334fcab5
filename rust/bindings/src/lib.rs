//! The extension module `covary._core`: array conversion, the GIL, interrupts and errors.

mod boost;
mod convert;
mod copula;
mod gibbs;
mod input;
mod job;
mod random;
mod rank;
mod sampler;
mod scores;
mod select;
mod series;
mod summary;
mod trees;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: covary_core::simd::HugePages = covary_core::simd::HugePages;

type Register = fn(&Bound<PyModule>) -> PyResult<()>;

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    let subjects: [(&str, Register); _] = [
        ("boost", boost::register),
        ("copula", copula::register),
        ("gibbs", gibbs::register),
        ("input", input::register),
        ("random", random::register),
        ("rank", rank::register),
        ("sampler", sampler::register),
        ("scores", scores::register),
        ("select", select::register),
        ("series", series::register),
        ("summary", summary::register),
        ("trees", trees::register),
    ];
    let imported = module.py().import("sys")?.getattr("modules")?;
    for (name, register) in subjects {
        let path = format!("covary._core.{name}");
        let subject = PyModule::new(module.py(), &path)?;
        register(&subject)?;
        module.add(name, &subject)?;
        imported.set_item(path, subject)?;
    }
    Ok(())
}
