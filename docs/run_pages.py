"""Runs the manual's examples, and redraws its pictures: ``python docs/run_pages.py [PAGE ...]``.

A page's ``python`` blocks run in order, as one script. An image in ``pictures/`` is the last
figure of the block above it.
"""

import contextlib
import io
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
_PART = re.compile(
    r"^```python\n(?P<code>.*?)^```|^!\[[^]]*\]\((?P<picture>(?:docs/)?pictures/[^)]+)\)",
    re.MULTILINE | re.DOTALL,
)


def run(page: Path) -> Iterator[tuple[Path, Figure]]:
    """Runs a page in an empty folder, and yields the file and the figure of each picture."""
    text, scope = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in _PART.finditer(text):
            if part["code"] is not None:
                plt.close("all")
                # The blank lines make a traceback point at the page's own line.
                padding = "\n" * text.count("\n", 0, part.start("code"))
                exec(compile(padding + part["code"], page, "exec"), scope)
            elif plt.get_fignums():
                yield page.parent / part["picture"], plt.gcf()
            else:
                raise ValueError(f"the block above {part['picture']} in {page.name} draws nothing")
    plt.close("all")


def save(figure: Figure, path: Path) -> None:
    """A palette makes the file about a third of the size."""
    buffer = io.BytesIO()
    figure.savefig(buffer, dpi=90)
    Image.open(buffer).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with contextlib.redirect_stdout(io.StringIO()):
            for path, figure in run(page):
                save(figure, path)
