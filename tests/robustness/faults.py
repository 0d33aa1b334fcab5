"""What counts as a fault where data is awkward."""

import re
import warnings

import numpy as np

NOT_OURS = re.compile(
    "broadcast|zero-size|empty sequence|reshape array|infs or NaNs|Singular|converge$|out of bounds"
    "|positive definite$|must match exactly|Shape of passed|Length of values|convert float|domain"
)


def assert_numbers_or_our_errors(call, cases, may_be_nan):
    """``cases`` has the arguments of each call, by name."""
    faults = []
    for name, arguments in cases.items():
        try:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                found = call(*arguments)
        except Exception as error:
            if type(error) is not ValueError or NOT_OURS.search(str(error)):
                faults.append(f"{name}: {error!r}")
            continue
        faults += [f"{name}: {w.message}" for w in warned if "encountered" in str(w.message)]
        if np.isnan(found).any() and not (warned or may_be_nan):
            faults.append(f"{name}: a silent NaN")
    assert not faults, "\n".join(faults)
