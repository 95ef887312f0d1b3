"""Random lives of a pull request, with the three promises checked after every step.

Each seed is one sequence. For more of them: `scripts/test tests/stateful -m "" --sequences 0:2000`.
"""

import random
from collections import Counter
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field

import pytest

from decisis.models import LENSES
from tests.stateful.oracle import NAME, Oracle
from tests.stateful.project import FOLDERS, ODD_FILES, Defect, Project

QUICK, THOROUGH = range(2), range(2, 30)
STEPS = 8
WRITES = {
    "review": ("POST", "/reviews$"),
    "closing": ("PATCH", "/pulls/comments/"),
    "new summary": ("POST", "/issues/7/comments$"),
    "summary": ("PATCH", "/issues/comments/"),
    "deletion": ("DELETE", "/issues/comments/"),
    "threads": ("POST", "/graphql$"),
}
FAILURES = (*LENSES, "verifier", "ruff", "rules", *WRITES)


def pytest_generate_tests(metafunc):
    chosen = metafunc.config.getoption("sequences")
    usual = [*QUICK, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in THOROUGH)]
    metafunc.parametrize("seed", range(*map(int, chosen.split(":"))) if chosen else usual)


@dataclass
class Job:
    name: str
    ignore: str = ""
    has_model: bool = True
    env: dict = field(default_factory=dict)
    delivered: set = field(default_factory=set)  # The confirmed defects that it has put on the pull request.
    read: dict = field(default_factory=lambda: dict.fromkeys(LENSES, ""))

    def covers(self, path):
        return not (self.ignore and path.startswith(self.ignore))


class Story:
    def __init__(self, seed, repo, hub, model, action, monkeypatch):
        self.chance, self.hub, self.action, self.monkeypatch = random.Random(seed), hub, action, monkeypatch
        self.project = Project(repo)
        self.oracle = model.default = Oracle(self.project)
        self.jobs = [Job("first", self.chance.choice(("", "web/")))]
        self.dismissed = set()
        self.threads = {}  # By comment id, the defects that a thread was opened for.
        self.raced = False  # Two runs at once may both comment, until a later run has cleaned up.
        self.rewords = False
        self.log = []
        hub.login = self.chance.choice((hub.login, "review-account"))
        hub.people["maria"] = "write"
        hub.permissions["contents"] = self.chance.choice(("read", "write"))
        repo.commit({})
        self.project.commit_main()
        self.pull = hub.open_pull(7, self.project.commit_pull())

    # The steps. One that returns False does not apply now.

    def plant(self, place=None, kind=None):
        kind = kind or self.chance.choice(("model", "model", "undefined", "rule"))
        folder, function = place or (self.chance.choice(FOLDERS), self.chance.randrange(2))
        is_on_the_line = kind != "model" or self.chance.random() < 0.5
        self.project.defects.append(
            Defect(f"bug{len(self.project.defects):02}", kind, folder, function, is_on_the_line)
        )
        self._push()

    def plant_on_the_same_line(self):
        if not self.project.defects:
            return False
        other = self.chance.choice(self.project.defects)
        return self.plant((other.folder, other.function))

    def fix(self):
        if not (live := [defect for defect in self.project.defects if defect.is_live]):
            return False
        defect = self.chance.choice(live)
        defect.is_guarded = defect.kind == "model" and self.chance.random() < 0.5
        defect.is_present, defect.was_fixed = defect.is_guarded, True
        for job in self.jobs:
            job.delivered.discard(defect.name)
        return self._push()

    def take_a_fix_back(self):
        if not (fixed := [defect for defect in self.project.defects if not defect.is_live]):
            return False
        defect = self.chance.choice(fixed)
        defect.is_present, defect.is_guarded = True, False
        return self._push()

    def push_something_else(self):
        project, what = self.project, self.chance.choice(("padding", "variable", "rename", "odd file", "odd file"))
        if what == "padding":
            project.padding += 3
        elif what == "variable":
            project.variable = "amount" if project.variable == "value" else "value"
        elif what == "rename":
            folder = self.chance.choice(FOLDERS)
            project.stems[folder] = "steps" if project.stems[folder] == "flow" else "flow"
        else:
            project.odd_edits[self.chance.choice(sorted(ODD_FILES))] = f"edit{len(self.pull.heads):02}"
        self._push()

    def reword(self):
        self.rewords = True
        self.push_something_else()

    def rebase(self):
        self.project.upstream += 2
        self.project.commit_main()
        self._push()

    def land_the_rule(self):
        if self.project.has_rule:
            return False
        self.project.has_rule = True
        return self.rebase()

    def dismiss(self):
        if not (threads := self._open_threads()):
            return False
        thread = self.chance.choice(threads)
        self.pull.resolved[thread["id"]] = "maria"
        self.dismissed |= self.threads[thread["id"]]
        return None

    def add_a_job(self):
        if len(self.jobs) > 1:
            return False
        return self.jobs.append(self.chance.choice((Job("second", "api/"), Job("second"), Job("static", "", False))))

    def run_again(self):
        pass

    def take_step(self):
        usual = [self.plant, self.plant_on_the_same_line, self.fix, self.dismiss, self.reword]
        rare = [self.take_a_fix_back, self.push_something_else, self.rebase, self.land_the_rule, self.add_a_job]
        self.rewords = False
        while (step := self.chance.choice([*usual, *usual, *rare, *rare[:1], self.run_again]))() is False:
            pass
        self.log.append(f"== {step.__name__} {self.project.defects}")
        for job in self.chance.sample(self.jobs, len(self.jobs)):
            if self.chance.random() < 0.9:  # A newer push can cancel a run.
                self.run(job, self.chance.choice(FAILURES) if self.chance.random() < 0.35 else None)

    def run_twice_at_once(self, job):
        """Neither sees what the other posts."""
        posts = (self.pull.comments, self.pull.reviews, self.pull.review_comments)
        self.run(job)
        firsts = deepcopy(posts)
        for listed in posts:
            listed.clear()
        self.run(job)
        for listed, first in zip(posts, firsts, strict=True):
            listed[:0] = first
        self.raced = True

    def run(self, job, failure=None):
        inputs = {"fail_on": "blocker", "ignore": job.ignore, "model": "" if job.has_model else "none"}
        job.env = job.env or self.action.prepare("pull_request", self.pull.event(), **inputs) | {"GITHUB_JOB": job.name}
        self.oracle.begin(self.chance.random(), job.covers, failure, self.rewords)
        with self._failing(failure):
            result = self.action.run(job.env)
        self.log.append(f"-- {job.name}, failing {failure}: exit {result.code}\n{result.out}")
        for lens, diff in self.oracle.diffs.items():
            job.read[lens] += diff
        self._note_new_threads()
        self._check(job, failure, result)

    # The promises.

    def _check(self, job, failure, result):
        concerns = [set(NAME.findall(c["title"] + c["body"])) for c in result.json["concerns"]]
        shown = set().union(*concerns)
        due = {d.name for d in self._findable(job)} - self.dismissed
        confirmed = due & (job.delivered | self.oracle.confirmed) if failure else due
        if failure == "threads" and not result.json["head"]:  # It could not even tell which comments are its own.
            assert result.code == 3
        else:
            assert confirmed <= shown, "a confirmed defect is missing from the report"
            assert result.code == 1 or not confirmed, "a confirmed blocker does not fail the job"
        if result.outputs["outcome"] != "failed":
            job.delivered |= due & shown & (self.oracle.confirmed | {d.name for d in self._findable(job, "model")})
        visible = "".join(self._text(post) for post in (*self.pull.comments, *self._open_threads()))
        for each in self.jobs:
            assert each.delivered - self.dismissed <= set(NAME.findall(visible)), "a confirmed defect is not visible"

        if "no concerns" in result.said and job.has_model:
            for path, word in self.project.to_read():
                assert not job.covers(path) or all(word in read for read in job.read.values()), f"{path} was not read"

        self.raced &= not (job is self.jobs[0] and not failure and self._has_one_summary_a_job())
        threads = Counter(name for thread in self._open_threads() for name in self.threads[thread["id"]])
        assert self.raced or max(threads.values(), default=0) <= 1, "a defect has two open threads"

        if not failure:  # The promises must not be kept by never closing anything.
            live = {defect.name for defect in self.project.defects if defect.is_live}
            assert all(names & live for names in concerns), "a fixed defect is still reported"

    def _findable(self, job, but=None):
        kinds = {"undefined", *(["model"] * job.has_model), *(["rule"] * self.project.has_rule)} - {but}
        return [d for d in self.project.defects if d.is_live and d.kind in kinds and job.covers(f"{d.folder}/")]

    def _has_one_summary_a_job(self):
        return len(self.pull.comments) <= sum(bool(job.env) for job in self.jobs)

    def _note_new_threads(self):
        """A check's comment lists all of a file's undefined names. It is opened for those that have no thread."""
        new = (thread for thread in self.pull.threads() if thread["id"] not in self.threads)
        named = {thread["id"]: set(NAME.findall(self._text(thread).partition("<details>")[0])) for thread in new}
        settled = self.dismissed & {defect.name for defect in self.project.defects if not defect.was_fixed}
        for key, names in sorted(named.items(), key=lambda item: len(item[1])):
            said = {name for other in self._open_threads() for name in self.threads.get(other["id"], ())}
            self.threads[key] = news = names - said - self.dismissed or names - said - settled or names
            assert self.raced or not news & settled, "a dismissed defect was posted again"

    def _open_threads(self):
        return [t for t in self.pull.threads() if t["id"] not in self.pull.resolved and "**Closed.**" not in t["body"]]

    def _push(self):
        self.pull.push(self.project.commit_pull())

    @staticmethod
    def _text(post):
        return post["body"].partition("\n")[2]

    @contextmanager
    def _failing(self, failure):
        with self.monkeypatch.context() as patch:
            if failure == "ruff":
                patch.setattr("decisis.analysis.python.ruff._SECONDS", 0)
            elif failure == "rules":
                patch.setattr("decisis.analysis.rules.engine.TOTAL_SECONDS", 0)
            elif failure in WRITES:
                how = self.chance.choice(({"status": 403}, {"status": 502}, {"status": 502, "applied": True}))
                self.hub.fail(*WRITES[failure], times=99, **how)
            yield
        self.hub.heal()


def test_nothing_found_is_lost_or_said_twice_and_nothing_unread_passes(seed, repo, hub, model, action, monkeypatch):
    story = Story(seed, repo, hub, model, action, monkeypatch)
    try:
        story.plant()
        if story.chance.random() < 0.15:
            story.run_twice_at_once(story.jobs[0])
        for _ in range(STEPS):
            story.take_step()
    finally:
        print(*story.log, sep="\n")
