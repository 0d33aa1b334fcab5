"""Everything that needs R itself: the session, conversions and cross-checks."""
