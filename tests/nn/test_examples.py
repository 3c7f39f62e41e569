"""Each public layer and function describes its parameters, and its example runs."""

import pytest
from docstrings import docstring_faults, example_faults

import capstext.nn
from capstext.text import identifiers


@pytest.mark.parametrize("name", capstext.nn.__all__)
def test_a_public_name_is_documented(name):
    assert docstring_faults(getattr(capstext.nn, name)) == []


def test_the_example_of_masking_runs():
    assert example_faults(identifiers, {"masked": identifiers.masked}) == []


def test_each_kind_of_fault_is_noticed():
    class Layer:
        """A layer.

        Args:
            size: Its size.
            empty:
            gone: No longer a parameter.

        Examples:
            >>> 1 + 1
            3
        """

        def __init__(self, size, empty, forgotten):
            pass

        def forward(self, values):
            """Take some values."""

    *described, example = docstring_faults(Layer)
    assert [fault.partition("Layer")[2] for fault in described] == [
        " does not describe empty",
        " does not describe forgotten",
        " describes gone, which it lacks",
        ".forward does not describe values",
    ]
    assert "1 + 1" in example
    assert example_faults(Layer.forward) == ["forward has no example"]
