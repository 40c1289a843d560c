"""A quick sample of the two generators. Their modules say how to run many more."""

import pytest
import random_calls
import random_programs

from oracle import VERSIONS, run_real


@pytest.mark.parametrize("first", range(0, 150, 25))
def test_random_programs_do_what_they_do_in_real_lua(first):
    for seed in range(first, first + 25):
        assert random_programs.difference(seed) is None, f"seed {seed}"


@pytest.mark.parametrize("write", [random_programs.program, random_programs.surprising_program])
def test_random_programs_compile_and_mostly_run_to_their_end(write):
    errors = [run_real(write(seed), random_programs.version_of(seed)).error for seed in range(200)]
    assert not [error for error in errors if error and " near " in error]
    assert errors.count(None) > 120


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("topic", random_calls.TOPICS)
def test_random_library_calls_give_what_they_give_in_real_lua(topic, version):
    for seed in range(3):
        assert random_calls.differences(topic, version, seed) == []
