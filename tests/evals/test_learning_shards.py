import itertools

import pytest

from decisis.options import Shard
from tests.team import AWARE, NAIVE, RULE, SKILL, module, pupil


@pytest.mark.thorough
def test_shards_of_a_history_meet_in_the_ledger_and_the_last_run_offers_their_lessons(team, decisis, model):
    model.default = pupil
    team.land({"billing/a.py": module(NAIVE)}, "Add stamps")
    fix = team.land({"billing/a.py": module(AWARE)}, "Fix wrong due dates")
    command = ("learn", "-C", team.repo.path, "--history", "5", "--format", "json")

    shards = [decisis(*command, "--shard", f"{number}/2") for number in (1, 2)]

    assert [signal["fix"] for shard in shards for signal in shard.json["signals"]] == [fix]
    assert team.branches == ["decisis/ledger"]
    paid = len(model.requests)
    assert (decisis(*command).code, len(model.requests)) == (0, paid)
    assert RULE in team.show("decisis/starter-1", SKILL)
    assert decisis("learn", "--pr", "1", "--shard", "1/2").code == 2


def test_each_key_has_one_shard_and_each_shard_has_work():
    keys = [f"pr-{number}" for number in range(60)]

    parts = [list(filter(Shard(number, 4).owns, keys)) for number in (1, 2, 3, 4)]

    assert sorted(itertools.chain(*parts)) == sorted(keys)
    assert min(map(len, parts)) >= 10
