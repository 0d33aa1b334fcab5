"""Tree boosting for several outcomes."""
