"""Takes each guard and quorum check away in turn, to show that the other tests would notice."""

import pytest

from cdktf_k3s.runtime.cluster import decide, guards
from cdktf_k3s.runtime.cluster.quorum import Quorum
from tests.unit.decision.deploy import Deploy
from tests.unit.decision.examples import EXAMPLES, expect_refusal
from tests.unit.decision.histories import play
from tests.unit.decision.promises import Broken
from tests.unit.decision.test_histories import HISTORIES

GUARDS = [guard.__name__ for guard in guards.GUARDS]
QUORUM_CHECKS = [name for name in vars(Quorum) if name.startswith(("can_", "_refuse_"))]


def take_away(monkeypatch, check):
    if check in GUARDS:
        monkeypatch.setattr(guards, "GUARDS", [guard for guard in guards.GUARDS if guard.__name__ != check])
    else:
        monkeypatch.setattr(Quorum, check, lambda *_: True)


def first_broken_promise():
    with pytest.raises(Broken) as broken:
        play(range(HISTORIES))
    return str(broken.value)


@pytest.mark.parametrize("check", [*GUARDS, *QUORUM_CHECKS])
def test_without_it_an_example_fails(monkeypatch, check):
    take_away(monkeypatch, check)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        for example in EXAMPLES:
            expect_refusal(example)


@pytest.mark.parametrize(
    ("check", "harm"),
    [
        ("can_add", "made the quorum depend on a newcomer"),
        ("can_remove", "broke the quorum"),
        ("can_restart", "broke the quorum"),
        ("second_cluster", "started a second cluster"),
        ("version_skew", "downgraded a server|skipped a minor version"),
        ("server_left_behind", "made an agent newer than a server"),
        ("local_volumes", "deleted local volumes"),
    ],
)
def test_without_it_a_history_comes_to_harm(monkeypatch, check, harm):
    take_away(monkeypatch, check)
    assert first_broken_promise() in harm.split("|")


def test_without_drains_a_history_comes_to_harm(monkeypatch):
    remove = decide.Remove
    monkeypatch.setattr("cdktf_k3s.runtime.cluster.membership.Remove", lambda *fields: remove(*fields[:4]))
    assert first_broken_promise() == "released an undrained live node"


def test_without_a_second_look_after_a_drain_a_history_comes_to_harm(monkeypatch):
    monkeypatch.setattr(Deploy, "is_still_next", lambda *_: True)
    assert first_broken_promise() == "broke the quorum"


def test_a_plan_that_misses_something_is_noticed(monkeypatch):
    monkeypatch.setattr(decide._Planner, "_remove_others", lambda _: None)
    assert first_broken_promise().startswith("left ")
