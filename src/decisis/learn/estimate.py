"""Estimates what learning from history will cost, before anything is spent."""

import math
from dataclasses import replace

from decisis.config import Config
from decisis.learn.project import Project
from decisis.learn.topics import BATCH, TOPICS_A_RUN
from decisis.models import Usage
from decisis.text.words import counted

# These sizes are rounded from measured runs. The output includes a guess for thinking.
_SORTING_A_BATCH = Usage(input_tokens=30_000, output_tokens=6_000)
_JUDGING_A_CHANGE = Usage(input_tokens=8_000, output_tokens=1_000)
_PROVING_A_LESSON = Usage(cache_write_tokens=70_000, cache_read_tokens=110_000, output_tokens=12_000)
_COMMENTS_A_TOPIC = 4
_CHANGES_A_LESSON = 8


def estimate(comments: int, changes: int, project: Project) -> str:
    """`changes` are those that are judged one by one, which are mostly bug fixes."""
    context = project.context
    if not context.config.wants_model:  # The estimate is then for the default model.
        context = replace(context, config=context.config.but(model=Config().model))
    judge, learner = context.price_for("judge"), context.price_for("learner")
    lessons = min(math.ceil(comments / _COMMENTS_A_TOPIC), TOPICS_A_RUN) + changes / _CHANGES_A_LESSON
    dollars = (
        comments / BATCH * judge.cost(_SORTING_A_BATCH)
        + changes * judge.cost(_JUDGING_A_CHANGE)
        + lessons * learner.cost(_PROVING_A_LESSON)
    )
    return (
        f"To learn from: {counted(comments, 'review comment')} and {counted(changes, 'other change')}. "
        f"Estimated cost: ${dollars:.2f}. This run stops at ${project.config.learn_budget_usd:.2f} "
        "(`learn_budget_usd`), and the next goes on from there."
    )
