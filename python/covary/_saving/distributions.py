"""scipy's distributions as a name and parameters, and back."""

from typing import Any


def take_apart(value: Any) -> tuple[str, list[Any]] | None:
    """None if the value is not one of the families in scipy.stats with its parameters."""
    name = getattr(getattr(value, "dist", None), "name", None)
    if isinstance(name, str) and type(value.dist) is type(_family(name)):
        return "distribution", [name, list(value.args), value.kwds]
    return None


def put_together(name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    if (family := _family(name)) is None:
        raise ValueError(f"scipy.stats has no distribution named {name[:40]!r}")
    return family(*args, **keywords)


def _family(name: str) -> Any:
    from scipy import stats

    family = getattr(stats, name, None)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None
