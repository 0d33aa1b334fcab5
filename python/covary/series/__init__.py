"""Autoregressions, and simulators calibrated under an autocorrelated discrepancy."""
