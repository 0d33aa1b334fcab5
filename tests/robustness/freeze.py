"""Adds a file to saved/ for each specimen that has none, with its answers: ``python freeze.py``.

The files stand for those that users keep, so none is ever written again or removed. When what a
model saves has to change, add a specimen under a new name.
"""

import json
from pathlib import Path

import covary
import specimens

FOLDER = Path(__file__).with_name("saved")


def freeze(folder=FOLDER):
    folder.mkdir(exist_ok=True)
    added = [name for name in specimens.BUILDERS if not (folder / f"{name}.covary").exists()]
    for name in added:
        model = specimens.BUILDERS[name]()
        answers = {key: value.tolist() for key, value in specimens.answers(name, model).items()}
        expected = {"written_by": covary.__version__, "answers": answers}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
        model.save(folder / f"{name}.covary")
    return added


if __name__ == "__main__":
    print("added:", ", ".join(freeze()) or "nothing")
