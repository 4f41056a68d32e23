"""The soak's checks can fail."""

import time

import pytest

from tests.soak.checks import BLAMED, CACHED_FAILED, WRONG, is_flat, judge
from tests.soak.questions import DETAILS, RELEASES, SUMMARY, Question
from tests.soak.world import World


@pytest.fixture
def world(pypi, piwheels):
    return World(pypi, piwheels)


@pytest.fixture
def ask(world, gateway):
    """Returns a real response, and a function that judges it as it then is."""

    def asking(name, selection):
        question = Question([name], selection)
        response = gateway.post(question.body).json()
        return response, lambda later=0: judge(world, question, time.monotonic() + later, response)

    return asking


@pytest.mark.parametrize("selection", [SUMMARY, RELEASES, DETAILS])
def test_any_changed_field_is_wrong(ask, selection):
    response, verdict = ask("cached-2", selection)
    assert verdict() is None
    for holder in (response["data"], response["data"]["packages"][0]):
        for field, right in holder.items():
            holder[field] = None
            assert verdict() == WRONG
            holder[field] = right


def test_an_old_answer_is_wrong(world, ask):
    _, verdict = ask("cached-2", SUMMARY)
    world.revise("cached-2")
    assert (verdict(), verdict(later=60)) == (None, WRONG)


def test_not_found_is_wrong_for_a_package_that_exists(ask):
    response, verdict = ask("cold-1", SUMMARY)
    response["data"]["packages"] = [None]
    assert verdict() == WRONG


def test_a_failure_needs_an_outage_an_error_and_a_cold_package(world, ask):
    world.break_source("PYPI", 403)
    assert ask("cached-2", SUMMARY)[1]() == CACHED_FAILED
    response, verdict = ask("cold-1", SUMMARY)
    world.mend_source("PYPI")
    assert (verdict(), verdict(later=600)) == (None, BLAMED)
    del response["errors"]
    assert verdict() == WRONG


def test_a_leak_is_not_flat_but_a_passing_peak_is():
    assert not is_flat([100 + step / 4 for step in range(100)])
    assert is_flat([60] * 10 + [100] * 50 + [200] * 20 + [102] * 20)
