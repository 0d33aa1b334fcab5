"""Forecasts two parties' vote shares by state, in three ways, and scores the forecasts.

Each model learns one election from its polls, the election before, and each state's covariates.
It then forecasts the next. Without a file, the elections are simulated.

A file is comma-separated UTF-8, with a header and a row for each state. It has the columns state;
dem_YEAR and rep_YEAR for the forecast year and the two elections before; poll_dem_YEAR and
poll_rep_YEAR for the last two of those; and the covariates. Shares and polls are percentages.
"""

import argparse
import sys
from pathlib import Path

import covary
import numpy as np
import pandas as pd

PARTIES = ("dem", "rep")
TERM = 4
COVARIATES = [
    "median_household_income",
    "share_unemployed_seasonal",
    "share_population_in_metro_areas",
    "share_population_with_high_school_degree",
    "share_non_citizen",
    "share_white_poverty",
    "gini_index",
    "share_non_white",
]


def votes(year):
    return [f"{party}_{year}" for party in PARTIES]


def polls(year):
    return [f"poll_{party}_{year}" for party in PARTIES]


def simulate(year, covariates, rng, n_states=51):
    """States keep their lean, drift with a covariate, and swing in ways that polls partly see."""
    names = pd.Index([f"state {k + 1}" for k in range(n_states)], name="state")
    states = pd.DataFrame(rng.normal(size=(n_states, len(covariates))), names, covariates)
    lean, drift = rng.normal(0, 9, n_states), states.iloc[:, :1].sum(axis=1)
    for election in year - 2 * TERM, year - TERM, year:
        lean = lean + drift + rng.normal(0, 2, n_states)
        major = 50 - rng.gamma(3, 0.6, n_states)
        states[votes(election)] = np.column_stack([major + lean, major - lean])
        polled = lean + rng.normal(0, 2.5, n_states)
        states[polls(election)] = np.column_stack([46 + polled, 46 - polled])
    return states


def read(path, year, covariates):
    table = pd.read_csv(path, skipinitialspace=True).dropna(how="all")
    results = [*votes(year - 2 * TERM), *votes(year - TERM), *votes(year)]
    columns = [*results, *polls(year - TERM), *polls(year), *covariates]
    spellings = {name.casefold(): name for name in ["state", *columns]}
    table = table.rename(columns=lambda name: spellings.get(name.strip().casefold(), name))
    if absent := [name for name in ["state", *columns] if name not in table]:
        raise ValueError(
            f"it lacks the column {absent[0]!r}. Its first line must be a comma-separated header, "
            f"and begins with {table.columns[0][:60]!r}"
        )
    if not table.columns.is_unique:
        raise ValueError(
            f"it has the column {table.columns[table.columns.duplicated()][0]!r} twice"
        )
    names = table["state"].astype("string").str.strip()
    if names.isna().any() or names.duplicated().any() or len(names) < 2:
        raise ValueError("the column 'state' must name two or more states, each once")
    table = table.set_index(names).sort_index()
    states = pd.DataFrame({name: numbers(table[name], name not in results) for name in columns})
    for pair in (
        *map(votes, range(year - 2 * TERM, year + 1, TERM)),
        *map(polls, (year - TERM, year)),
    ):
        total = states[pair].sum(axis=1, skipna=False)
        if (bad := (states[pair] < 0).any(axis=1) | (total <= 2) | (total > 100 + 1e-6)).any():
            raise ValueError(
                f"{' and '.join(pair)} must be percentages of one vote, but for "
                f"{bad.idxmax()} are {states.loc[bad.idxmax(), pair].tolist()}"
            )
    return states


def numbers(column, may_be_missing):
    values = pd.to_numeric(column, errors="coerce").astype(float)
    if (bad := ~np.isfinite(values) & (column.notna() | (not may_be_missing))).any():
        raise ValueError(
            f"the column {column.name!r} must hold plain numbers, but for {bad.idxmax()} "
            f"holds {str(column[bad.idxmax()])!r}"
        )
    return values


def predictors(states, year, covariates):
    """All that is known before an election, under names that are the same in every year."""
    known = states[[*votes(year - TERM), *polls(year)]]
    return known.set_axis(["last_dem", "last_rep", "poll_dem", "poll_rep"], axis=1).join(
        states[covariates]
    )


def separate_draws(X, y, new):
    """A model for each party, so that their errors are independent."""
    models = [covary.BARTRegressor(random_state=k).fit(X, y[name]) for k, name in enumerate(y)]
    return np.stack([model.predict_draws(new) for model in models], axis=-1)


def stacked_draws(X, y, new):
    """One outcome with a row for each state and party, which a basis of indicators tells apart.

    A state's two rows share only a random intercept, which cannot move them in opposite ways.
    """
    count = len(X)
    rows = {"basis": np.eye(2).repeat(count, axis=0), "groups": np.tile(X.index, 2)}
    model = covary.BARTRegressor(n_chains=10, n_grow=10, n_variance_trees=20, random_state=0)
    model.fit(pd.concat([X, X]), y.to_numpy().ravel("F"), **rows)
    draws = model.predict_draws(pd.concat([new, new]), **rows)
    return np.stack([draws[..., :count], draws[..., count:]], axis=-1)


def margin(shares):
    return np.asarray(shares) @ [1, -1]


def point_scores(forecast, actual):
    errors = np.asarray(forecast) - actual
    return {
        "RMSE, dem": np.sqrt(np.nanmean(errors[:, 0] ** 2)),
        "RMSE, rep": np.sqrt(np.nanmean(errors[:, 1] ** 2)),
        "RMSE, margin": np.sqrt(np.nanmean(margin(errors) ** 2)),
        "states called right": (margin(forecast) * margin(actual) > 0).sum(),
        "correlation of residuals": pd.DataFrame(errors).corr().iloc[0, 1],
    }


def scores(draws, actual):
    """``draws`` is (chain, draw, state, party)."""
    draws = draws.reshape(-1, *actual.shape)
    lower, upper = np.quantile(margin(draws), [0.025, 0.975], axis=0)
    chance, won = (margin(draws) > 0).mean(axis=0), margin(actual) > 0
    within_states = (draws - draws.mean(axis=0)).reshape(-1, 2)
    return point_scores(draws.mean(axis=0), actual) | {
        "correlation in the draws": np.corrcoef(within_states.T)[0, 1],
        "margin's 95% coverage": ((lower <= margin(actual)) & (margin(actual) <= upper)).mean(),
        "margin's interval width": (upper - lower).mean(),
        "Brier score of wins": ((chance - won) ** 2).mean(),
        "draws that sum over 100": (draws.sum(axis=-1) > 100).mean(),
    }


def closest_races(draws, actual, joint, new, count=8):
    chances = {name: (margin(values) > 0).mean(axis=(0, 1)) for name, values in draws.items()}
    table = pd.DataFrame({"actual margin": margin(actual), **chances}, new.index)
    table["most similar states"] = (
        joint.nearest(new, k=3).groupby("row")["neighbour"].agg(", ".join)
    )
    return table.sort_values("actual margin", key=abs).head(count)


def compare(states, year, covariates):
    X, new = (predictors(states, election, covariates) for election in (year - TERM, year))
    y = states[votes(year - TERM)].set_axis(PARTIES, axis=1)
    actual = states[votes(year)].to_numpy()
    joint = covary.BARTRegressor(shares=True, share_total=100, random_state=0).fit(X, y)
    draws = {
        "separate": separate_draws(X, y, new),
        "stacked": stacked_draws(X, y, new),
        "joint": joint.predict_draws(new),
    }
    table = {name: scores(values, actual) for name, values in draws.items()}
    table["last result"] = point_scores(y, actual)
    table["polls"] = point_scores(states[polls(year)], actual)
    print(f"Trained on {year - TERM} to forecast {year}, for {len(states)} states:")
    print(pd.DataFrame(table).to_string(float_format="{:.3f}".format, na_rep=""))
    print(f"\nThe joint model's errors:\n{joint.summary().filter(like='error', axis=0).round(2)}")
    print("\nP(dem wins) in the closest races:")
    print(closest_races(draws, actual, joint, new).round(2).to_string())


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--year", type=int, default=2020, help="to forecast (default: %(default)s)")
    parser.add_argument("--covariates", nargs="*", default=COVARIATES, help="default: %(default)s")
    options = parser.parse_args(arguments)
    if options.file is None:
        states = simulate(options.year, options.covariates, np.random.default_rng(0))
    else:
        try:
            states = read(options.file, options.year, options.covariates)
        except (OSError, ValueError) as error:
            parser.exit(1, f"Cannot read {options.file} as a UTF-8 table of states: {error}\n")
    compare(states, options.year, options.covariates)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")
    main()
