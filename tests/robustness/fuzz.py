"""Feeds damaged files to a reader: ``python fuzz.py {covary,stochtree} --seconds 600``.

Under a cap on memory, each file must be refused with a ValueError, or else give a model that
works. Damage can leave another sound model, so its use may end in an error that covary words
itself, such as for a renamed column, or in NaN after arithmetic that overflows. A case depends
only on its number, so ``--first N --cases 1`` repeats it. Any fault makes the exit status 1.
"""

import argparse
import dis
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
        self.files, self.kinds = {}, {}
        for name, build in specimens.BUILDERS.items():
            (model := build()).save(folder / name)
            self.files[name], self.kinds[name] = (folder / name).read_bytes(), type(model)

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
        if type(model) is not self.kinds[name]:
            return []
        return [*specimens.answers(name, model).values(), *specimens.other_uses(name, model)]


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
        repr(model)
        found = predict(model, *self.inputs[name])
        return [part for part in found.values() if part is not None]


def is_worded_by_us(error):
    """Whether a ``raise`` in covary made the error, and not numpy or a failed look-up."""
    if type(error) is ValueError and str(error).startswith("the trees' gains are too large"):
        return True  # From the kernel. A real fit can have infinite gains, so they load.
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    return (
        type(error) in (ValueError, TypeError)
        and Path(code.co_filename).is_relative_to(Path(covary.__file__).parent)
        and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    )


def tried(reader, name, model):
    out_of_range = []
    with np.errstate(over="call", under="call", call=lambda kind, _: out_of_range.append(kind)):
        found = reader.use(name, model)
    if not any(np.isnan(np.asarray(part, float)).any() for part in found):
        return "works"
    return "NaN after an overflow or underflow" if out_of_range else f"FAULT: NaN from {name}"


def verdict(reader, name, path):
    """A fault's description starts with "FAULT"."""
    stage = "load"
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        model = reader.load(name, path)
        stage = "use"
        return tried(reader, name, model)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if stage == "load" and isinstance(error, ValueError):
            return "ValueError in load"
        frames = traceback.extract_tb(error.__traceback__)
        ours = [f for f in frames if "covary" in Path(f.filename).parts] or frames
        place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}"
        fault = "" if stage == "use" and is_worded_by_us(error) else "FAULT: "
        return f"{fault}{type(error).__name__} in {stage}, at {place}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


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
        assert tried(reader, name, reader.load(name, folder / "sound")) == "works", name
    set_limits()
    tally, end = Counter(), time.process_time() + seconds
    for case in cases:
        if time.process_time() > end:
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
