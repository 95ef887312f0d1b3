"""A team's knowledge as one value, which a review reads and a replay or an eval can replace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.prompts import Prompts, load_prompts
from decisis.knowledge.skills import load_skills
from decisis.models import Decision, Instruction, Skill


@dataclass(frozen=True, slots=True)
class Knowledge:
    skills: Mapping[str, Skill] = field(default_factory=dict)  # By name.
    skill_problems: Sequence[str] = ()  # A sentence for each skill that could not be loaded.
    decisions: Sequence[Decision] = ()
    prompts: Mapping[str, str] = field(default_factory=Prompts)
    instructions: Sequence[Instruction] = ()  # Which ones apply depends on the paths, so each review adds its own.
    notices: Sequence[str] = ()  # A sentence for each decision or instruction file that could not be read.


def load_knowledge(tree: Tree, skills_dir: str) -> Knowledge:
    """Loads every skill, including the built-in ones, with the decisions and the prompts."""
    skills, problems = load_skills(tree, skills_dir)
    decisions, notices = load_decisions(tree)
    return Knowledge(skills, problems, decisions, load_prompts(tree), notices=notices)
