"""Proposes a winning prompt as a pull request that shows its results beside those of the current prompt."""

from collections.abc import Iterator
from datetime import date

from decisis.config import Config
from decisis.evals import table
from decisis.evals.improve.trial import Trial
from decisis.evals.score import Score, compare
from decisis.evals.variants import digest
from decisis.git.remote import BOT_BRANCHES
from decisis.git.tree import Tree
from decisis.github.bot_pulls import BotPull, open_bot_pull, ready_notice
from decisis.knowledge.prompts import OVERRIDES, model_of, stamped
from decisis.learn.project import Project
from decisis.render import sanitise

_LISTED_CASES = 100


def offer(trial: Trial, project: Project, config: Config, today: date) -> tuple[str, str | None]:
    """Returns a message and the pull request's URL. A branch or pull request that exists is left as it is."""
    assert trial.role and trial.winner
    role, prompt, github = trial.role, trial.winner.prompt, project.github
    branch, title = f"{BOT_BRANCHES}improve-{role}-{digest(prompt)}", f"Improve the {role} prompt"
    if github and (earlier := github.find_pull(branch)):
        return f"This prompt was already proposed: {earlier.url}", earlier.url
    commit = None
    if project.remote.fetch_branch(branch) is None:
        path = Tree(project.repo, project.tip).locate(f"{OVERRIDES}/{role}.md", to_write=True)
        commit = project.remote.commit(project.tip, {path: stamped(prompt, model_of(role, config), today)}, title)
    wanted = BotPull(branch=branch, base=project.branch, title=title, body="\n\n".join(_body(trial)), commit=commit)
    opened = open_bot_pull(wanted, project.remote, github, project.url)
    if opened.state == "local":
        return f"The prompt is on the local branch {branch}. Push it and open a pull request.", None
    if opened.state == "ready":
        return ready_notice(wanted, opened.url), None
    return f"Opened {opened.url}" if opened.state == "new" else f"Another run proposed it: {opened.url}", opened.url


def _body(trial: Trial) -> Iterator[str]:
    assert trial.winner and trial.tuning and trial.held_out
    edit, cost = trial.winner.edit, trial.usage.cost_usd
    yield (
        f"One small edit to the {trial.role} prompt was the best of {len(trial.variants)} on the tuning split. It then "
        "won on a held-out split, which its author never saw."
    )
    yield f"The idea: {sanitise.inline(edit.idea[:500])}"
    lines = [f"{sign}{line}" for sign, text in (("-", edit.old), ("+", edit.new)) for line in text.splitlines()]
    yield sanitise.code_block("\n".join(lines), "diff")
    yield from _section("Held-out split", *trial.held_out)
    yield from _section("Tuning split", trial.tuning, trial.winner.score)
    yield (
        "Each case ran once under each prompt, and matches are model-labelled. On few cases a win can be luck: see "
        f"the sign test. All runs together cost {'an unknown sum' if cost is None else f'${cost:.2f}'}."
    )
    yield "The file replaces the whole built-in prompt, also that of later releases. Close this to decline it."


def _section(heading: str, current: Score, edited: Score) -> Iterator[str]:
    yield f"### {heading}"
    yield _table([["With 95% intervals", "Current", "Edited"], *table.rows([current, edited])])
    pairs = list(zip(current.cases, edited.cases, strict=True))
    # The cases whose score changed come first.
    pairs.sort(key=lambda pair: (pair[0].found, len(pair[0].unmatched)) == (pair[1].found, len(pair[1].unmatched)))
    rows = [
        [
            sanitise.code_span(a.id).replace("|", r"\|"),
            f"{a.found} → {b.found} of {len(a.expected)}",
            f"{len(a.unmatched)} → {len(b.unmatched)}",
        ]
        for a, b in pairs[:_LISTED_CASES]
    ]
    yield _table([["Case", "Defects found", "Unmatched comments"], *rows])
    yield " ".join(table.comparison_lines(compare(current, edited))[2:])  # The table already names the cases.


def _table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))
