"""Ranks, measures of dependence, and nearest rows."""
