//! Vector kernels, chosen at run time.
