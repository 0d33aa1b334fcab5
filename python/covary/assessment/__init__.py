"""Judging a model: scores, skill, importance, calibration and residual checks."""
