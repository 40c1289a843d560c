"""A comparison with real Lua does not pass because both Luas stopped early."""

import pytest

from oracle import assert_same


@pytest.mark.parametrize("source", ["print(1", "print(1) prnt(2)", "error('')"])
def test_a_rejected_program_fails_the_comparison(source):
    with pytest.raises(AssertionError, match="both Luas reject"):
        assert_same(source)


def test_a_test_can_ask_for_a_rejection():
    assert_same("print(1", rejected_with="')' expected")
    for source in "print(1)", "prnt(1)":
        with pytest.raises(AssertionError, match="expected the error"):
            assert_same(source, rejected_with="')' expected")
