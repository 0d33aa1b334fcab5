"""Calibrates a one-box energy-balance model of global temperature to simulated observations.

The observations carry an AR(1) discrepancy, and measurement error whose known size shrinks over
the years. A fit that takes the errors as independent is far too sure of the climate sensitivity.

Run ``python examples/energy_balance.py [picture.png]``.
"""

import sys

import covary
import numpy as np
import pandas as pd

YEARS = pd.RangeIndex(1850, 2101, name="year")
N_OBSERVED = 175
DOUBLED_CO2 = 3.7  # W/m²
TRUTH = {"sensitivity": 3.0, "heat_capacity": 12.0, "offset": -0.3}


def energy_balance(forcing, sensitivity, heat_capacity, offset):
    """C dT/dt = forcing − λT, solved exactly over each year of constant forcing.

    ``sensitivity`` is the warming under doubled CO₂ in K, and ``heat_capacity`` is in W yr/m²/K.
    """
    feedback = DOUBLED_CO2 / sensitivity
    kept = np.exp(-feedback / heat_capacity)
    temperature, now = np.empty(len(forcing)), 0.0
    for year, value in enumerate(forcing):
        temperature[year] = now = kept * now + (1 - kept) * value / feedback
    return offset + temperature


def invented_forcing():
    """A rise that levels off, with a few volcanic eruptions."""
    years = YEARS.to_numpy()
    eruptions = np.isin(years, [1883, 1902, 1963, 1982, 1991])
    return 4.5 / (1 + np.exp((2025 - years) / 30)) - 3.0 * eruptions


def main(picture=None):
    rng, forcing = np.random.default_rng(0), invented_forcing()
    past, error_sd = forcing[:N_OBSERVED], np.linspace(0.08, 0.02, N_OBSERVED)
    discrepancy = covary.ARProcess(0.8, variance=0.06**2).simulate(N_OBSERVED, random_state=rng)
    values = energy_balance(past, **TRUTH) + discrepancy + rng.normal(0, error_sd)
    observed = pd.Series(values, YEARS[:N_OBSERVED], name="temperature anomaly (K)")
    observed.loc[1940:1945] = np.nan

    print("Truth:", TRUTH)
    for order in (0, 1):
        fit = covary.calibrate_simulator(
            energy_balance,
            past,
            observed,
            start={"sensitivity": 2.0, "heat_capacity": 8.0, "offset": 0.0},
            bounds={"sensitivity": (0.5, 10), "heat_capacity": (1, 100)},
            order=order,
            observation_variance=error_sd**2,
        )
        left_over = covary.check_residuals(fit).table["ljung_box_p"].item()
        print(f"\n{fit}\nLjung–Box p-value of the whitened residuals: {left_over:.2g}")

    forecast = fit.forecast(forcing, observation_variance=0.02**2)
    print("\n", forecast.table.loc[[2030, 2050, 2100]].round(2))
    if picture:
        forecast.plot().figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
