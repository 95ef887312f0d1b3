"""`decisis stats`, on ledgers that learning wrote and on older ones."""

import json
from pathlib import Path

import pytest

from tests.fakes.anthropic import call
from tests.shop import raises
from tests.team import AWARE, NAIVE, module, naive_lines

OLD = json.loads((Path(__file__).parent.parent / "stored/v1/pr-1.json").read_text())


def months(decisis, repo):
    return decisis("stats", "-C", repo.path, "--format", "json").json["months"]


def store(repo, *entries):
    repo.git("checkout", "-q", "-b", "decisis/ledger")
    repo.commit({f"entries/{entry['key']}.json": json.dumps(entry) for entry in entries})


@pytest.mark.thorough
def test_every_dollar_and_outcome_is_counted_once(team, action, model, decisis):
    learned = [team.learn(team.corrected(), learn="commit")]
    pull = team.open({"billing/a.py": module(NAIVE), "billing/b.py": module(NAIVE)})
    blockers = lambda request: [c | {"severity": "blocker"} for c in naive_lines(request, ["aware-timestamps"])]  # noqa: E731
    model.script("correctness", lambda request: raises(*blockers(request)))
    reviews = [action(pull)]
    model.script("responder", call("submit_reply", text="You are right.", evidence=[], withdraw=True))
    reviews.append(action.on(*pull.comment_event(pull.reply("maria", pull.threads()[1], "Local, @bob."))))
    team.push(pull, {"billing/a.py": module(AWARE)})
    reviews.append(action(pull))
    model.script("learner", call("submit_lessons", lessons=[]))
    learned.append(team.learn(pull))

    result = decisis("stats", "-C", team.repo.path, "--format", "json").json

    [month], [lesson] = result["months"], result["lessons"]
    for key, runs in (("review_usd", reviews), ("learning_usd", learned)):
        assert month[key] == pytest.approx(sum(run.json["usage"]["cost_usd"] for run in runs), abs=2e-4)
    assert [month[key] for key in ("pull_requests", "fixed_share", "dismissed_share")] == [1, 0.5, 0.5]
    assert [each["url"] for each in (*lesson["caught"], *lesson["against"])] == [t["html_url"] for t in pull.threads()]
    summary = team.sweep().summary
    assert f"[dismissed]({pull.threads()[1]['html_url']}): Local, @\u200bbob." in summary and "| 50% | 50% |" in summary


def test_what_an_older_entry_did_not_record_is_unknown(decisis, shop):
    signals = [{"kind": "fixed", "text": "**Blocker:** Crash"}, {"kind": "fixed", "text": "Only in the summary"}]
    old = OLD | {"merged_at": "2026-01-05T00:00:00Z", "proposals": [], "signals": [*signals, {"kind": "miss"}]}
    new = old | {"key": "pr-2", "signals": [], "reviewed": True, "review_cost_usd": 0.5}
    store(shop, old, new, old | {"key": "pr-3", "merged_at": "2026-02-05T00:00:00Z", "signals": signals[1:]})

    january, february = months(decisis, shop)

    assert (january["pull_requests"], january["said_by_maintainers"], january["review_usd"]) == (2, 1, None)
    assert january["at_least"] == {"review_usd": 0.5, "blockers_fixed": 1}
    assert (february["review_usd"], february["blockers_fixed"], february["at_least"]) == (None, None, {})
    rows = [row.split() for row in decisis("stats", "-C", shop.path).out.splitlines()[2:]]
    assert [(row[2], row[4]) for row in rows] == [("$0.50+", "1+"), ("unknown", "unknown")]


def test_a_clone_that_never_fetched_the_ledger_gets_it_and_an_empty_one_says_so(decisis, shop, tmp_path):
    shop.git("clone", "-q", "--single-branch", shop.path.as_uri(), str(tmp_path / "clone"))
    assert "Nothing is recorded yet" in decisis("stats", "-C", tmp_path / "clone").out

    store(shop, OLD)

    assert len(decisis("stats", "-C", tmp_path / "clone", "--format", "json").json["months"]) == 1


def test_a_ledger_that_cannot_be_fetched_is_not_called_empty_or_current(decisis, shop, tmp_path):
    shop.git("remote", "add", "origin", str(tmp_path / "gone"))

    without_a_copy = decisis("stats", "-C", shop.path)
    store(shop, OLD)
    with_a_copy = decisis("stats", "-C", shop.path, "--format", "json")

    assert (without_a_copy.code, without_a_copy.out) == (3, "") and "origin could not be read" in without_a_copy.err
    assert len(with_a_copy.json["months"]) == 1 and "origin could not be read" in with_a_copy.err
