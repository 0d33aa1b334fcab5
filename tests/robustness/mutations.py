"""Random damage to bytes, JSON values and arrays."""

import copy
import json

import numpy as np

NUMBERS = [0, 1, -1, 2, 3, 255, 10**4, 10**6, 10**9, 2**31 - 1, 2**32, 2**63, 10**30, 0.5, 1e308]
OTHERS = [None, True, False, "", "x", [], {}, [[]], float("nan"), float("inf")]
_NESTED = "\0nested"


def damage_bytes(rng, data):
    at, size = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 4, 8, 64])
    middle = rng.choice([b"", b"\xff" * size, rng.randbytes(size), data[at : at + size] * 2])
    return data[:at] if rng.random() < 0.2 else data[:at] + middle + data[at + size :]


def _places(value):
    """Every (container, key), but only the first few items of a list of numbers."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        if isinstance(value[key], dict | list):
            yield value, key
            yield from _places(value[key])
        elif isinstance(key, str) or key < 4:
            yield value, key


def damage_json(rng, text):
    """Changes one to three values. Small numbers in place of node numbers make cycles."""
    root = [json.loads(text)]
    places = list(_places(root))
    for holder, key in rng.sample(places, min(len(places), rng.choice([1, 1, 1, 2, 3]))):
        other_holder, other_key = rng.choice(places)
        holder[key] = _replacement(rng, holder[key], other_holder[other_key])
    return json.dumps(root[0]).replace(json.dumps(_NESTED), "[" * 10**5 + "]" * 10**5)


def _replacement(rng, value, other):
    if (chance := rng.random()) < 0.25:
        return copy.deepcopy(rng.choice([other, other, rng.choice(OTHERS), [value], _NESTED]))
    match value:
        case bool():
            return not value
        case int() | float():
            return rng.choice([value + 1, value - 1, -value, *rng.choices(NUMBERS, k=4)])
        case str() if value.startswith("{") and value.endswith("}") and chance < 0.9:
            return damage_json(rng, value)
        case [_, *_]:
            at = rng.randrange(len(value))
            shorter = value[:at] + value[at + 1 :]
            return rng.choice([value[:at], shorter, shorter, value[::-1], value * 2])
        case dict() if value:
            dropped = rng.choice(list(value))
            return {key: item for key, item in value.items() if key != dropped}
    return copy.deepcopy(rng.choice([other, *NUMBERS[:4], *OTHERS]))


def damage_array(rng, array):
    flat = array.flatten()
    if rng.random() < 0.5 and flat.size:
        value = rng.choice([*NUMBERS[:11], 1e308, np.nan, -np.inf])
        flat[rng.choice([rng.randrange(flat.size), slice(None)])] = np.array(value).astype(
            flat.dtype
        )
        return flat.reshape(array.shape)
    array = np.atleast_1d(array)
    changes = [
        *(array[1:], array[:0], array[..., 1:], array[..., :0], array[::-1], array.T),
        *(flat, array[None], np.concatenate([array, array]), np.tile(array, 3), np.zeros(())),
        np.zeros((10**9, 0), array.dtype),
        np.zeros((*array.shape[:-1], 0, 10**9), array.dtype),
        array.astype(rng.choice(["f4", ">f8", "i1", "u8", "?", "U3", "c16"])),
    ]
    return rng.choice(changes)
