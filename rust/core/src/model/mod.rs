//! Tree models as lists of steps over one state.
