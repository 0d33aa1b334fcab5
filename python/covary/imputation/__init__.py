"""Multiple imputation of missing cells."""

from covary.imputation.pooling import pool
from covary.imputation.result import Imputation, impute

__all__ = ["Imputation", "impute", "pool"]
