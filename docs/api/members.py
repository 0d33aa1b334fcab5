"""Decides what the API reference shows of each class."""

from collections.abc import Iterator
from typing import Any

import griffe


class Members(griffe.Extension):
    """Drops bare fields, which the class's docstring lists, and lets overrides inherit theirs."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for cls in _classes(pkg):
            for name, member in list(cls.members.items()):
                if member.is_alias or member.docstring:
                    continue
                if member.is_attribute and "property" not in member.labels:
                    del cls.members[name]
                elif not name.startswith("_"):
                    inherited = (b.members[name].docstring for b in cls.mro() if name in b.members)
                    member.docstring = next(filter(None, inherited), None)


def _classes(module: griffe.Module) -> Iterator[griffe.Class]:
    for member in module.members.values():
        if isinstance(member, griffe.Module):
            yield from _classes(member)
        elif isinstance(member, griffe.Class):
            yield member
