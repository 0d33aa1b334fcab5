"""Feeds damaged files to a reader: ``python fuzz.py {covary,stochtree} --seconds 600``.

Under a cap on memory, each file must be refused with a ValueError, or else give a model whose
predictions end, in numbers or an ordinary error. A case depends only on its number, so
``--first N --cases 1`` repeats it. The exit status is 1 if any case was at fault.
"""

import argparse
import faulthandler
import functools
import io
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import covary
import numpy as np
import specimens
from covary.r_compat import predict, stochtree
from mutations import damage_array, damage_bytes, damage_json

SPARE_MEMORY = 2**30
CPU_SECONDS = 3


class Slow(BaseException):
    """Not an Exception, so that no reader can take it for damage."""


class CovaryFiles:
    def __init__(self, folder):
        self.files = {}
        for name, build in specimens.BUILDERS.items():
            build().save(folder / name)
            self.files[name] = (folder / name).read_bytes()

    def damage(self, rng, data):
        if (chance := rng.random()) < 0.1:
            return damage_bytes(rng, data)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(list(members)) if chance < 0.55 else "manifest.json"
        if chance < 0.15:
            members[name] = damage_bytes(rng, members[name])
        elif name == "manifest.json":
            members[name] = damage_json(rng, members[name])
        else:
            np.save(buffer := io.BytesIO(), damage_array(rng, np.load(io.BytesIO(members[name]))))
            members[name] = buffer.getvalue()
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    def load(self, name, path):
        return covary.load(path)

    def use(self, name, model):
        specimens.answers(name, model)
        if hasattr(model, "sample"):
            model.sample(3, 0)
        if name in ("bart", "boosting"):
            model.partial_dependence(specimens.X, "size"), model.feature_importances_


class StochtreeFiles:
    def __init__(self, folder):
        X, y = specimens.X.drop(columns="day"), specimens.Y.u.to_numpy()
        v, groups = specimens.Y.v.to_numpy(), np.arange(len(y)) % 3 + 1
        z, few = 1.0 * (v > 1), {"num_trees": 2}
        run = {"num_gfr": 2, "num_mcmc": 2, "general_params": {"random_seed": 0}}
        bart = functools.partial(stochtree.bart, X, **run, mean_forest_params=few)
        forests = {"prognostic_forest_params": few, "treatment_effect_forest_params": few}
        bcf = functools.partial(stochtree.bcf, X, z, y, **run, **forests)
        ordinal = {"random_seed": 0, "outcome_model": stochtree.OutcomeModel("ordinal", "cloglog")}
        fits = {
            "BART plain": (bart(y), [X]),
            "BART ordinal": (bart(1 + np.digitize(y, [2, 3]), general_params=ordinal), [X]),
            "BART full": (bart(y, v, groups, v, variance_forest_params=few), [X, v, groups, v]),
            "BCF plain": (bcf(v / 2), [X, z, v / 2]),
            "BCF full": (
                bcf(v / 2, groups, v, variance_forest_params=few),
                [X, z, v / 2, groups, v],
            ),
        }
        self.inputs = {name: inputs for name, (_, inputs) in fits.items()}
        self.files = {
            name: getattr(stochtree, f"save{name.split()[0]}ModelToJsonString")(fit).encode()
            for name, (fit, _) in fits.items()
        }

    def damage(self, rng, data):
        return damage_bytes(rng, data) if rng.random() < 0.1 else damage_json(rng, data).encode()

    def load(self, name, path):
        return getattr(stochtree, f"create{name.split()[0]}ModelFromJsonFile")(path)

    def use(self, name, model):
        predict(model, *self.inputs[name])


def verdict(reader, name, path):
    """A fault's description starts with "FAULT"."""
    stage, allowed = "load", ValueError
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        model = reader.load(name, path)
        stage, allowed = "use", Exception
        reader.use(name, model)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if isinstance(error, allowed) and (str(error) or not isinstance(error, MemoryError)):
            return f"{type(error).__name__} in {stage}"
        frames = traceback.extract_tb(error.__traceback__)
        ours = [f for f in frames if "covary" in Path(f.filename).parts] or frames
        place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}"
        return f"FAULT: {type(error).__name__} in {stage}, at {place}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return "works"


def set_limits():
    def too_slow(*_):
        raise Slow

    signal.signal(signal.SIGPROF, too_slow)
    if (sizes := Path("/proc/self/statm")).exists():
        cap = int(sizes.read_text().split()[0]) * resource.getpagesize() + SPARE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def run(reader, folder, cases, seconds):
    for name, data in reader.files.items():
        (folder / "sound").write_bytes(data)
        reader.use(name, reader.load(name, folder / "sound"))
    set_limits()
    tally, end = Counter(), time.monotonic() + seconds
    for case in cases:
        if time.monotonic() > end:
            break
        rng = random.Random(case)
        name = rng.choice(sorted(reader.files))
        # If the process dies, the file that is left names the case.
        (path := folder / f"case-{case}").write_bytes(reader.damage(rng, reader.files[name]))
        faulthandler.dump_traceback_later(60, exit=True)
        tally[found := verdict(reader, name, path)] += 1
        if found.startswith("FAULT") and tally[found] <= 2:
            print(f"case {case} ({name}): {found}", flush=True)
        path.unlink()
    faulthandler.cancel_dump_traceback_later()
    return tally


def main():
    readers = {"covary": CovaryFiles, "stochtree": StochtreeFiles}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=readers)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=10**9)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = range(options.first, options.first + options.cases)
    with tempfile.TemporaryDirectory(prefix="covary-fuzz-") as name:
        tally = run(readers[options.reader](Path(name)), Path(name), cases, options.seconds)
    for found, count in tally.most_common():
        print(f"{count:8,} {found}")
    print(f"{tally.total():,} cases in {time.process_time():.0f} CPU seconds")
    return any(found.startswith("FAULT") for found in tally)


if __name__ == "__main__":
    sys.exit(main())
