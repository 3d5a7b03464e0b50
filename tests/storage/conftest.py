import json

import pytest

ODD_VALUES = [None, True, -1, 0, 0.5, 1e308, -1e308, 10**30, 10**400, "", "x", "nan", [], [[]], {}, {"a": 1}]


def places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 3)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.fixture
def spoiled():
    """A document as JSON text, once for each odd value in each of its places."""

    def spoiled(document):
        for holder, key in list(places(document)):
            original = holder[key]
            for holder[key] in ODD_VALUES:
                yield json.dumps(document)
            holder[key] = original

    return spoiled
