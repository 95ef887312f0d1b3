"""A team's knowledge as one value, which a review reads and a replay or an eval can replace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from decisis.config import Config
from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.inherited import shared_skills, with_shared_decisions
from decisis.knowledge.packages import skill_folders
from decisis.knowledge.prompts import Prompts, load_prompts
from decisis.knowledge.skills import SkillFolder, by_name, read_skills
from decisis.models import Decision, Instruction, Skill


@dataclass(frozen=True, slots=True)
class Knowledge:
    skills: Mapping[str, Skill] = field(default_factory=dict)  # By name.
    skill_problems: Sequence[str] = ()  # A sentence for each skill that could not be loaded.
    decisions: Sequence[Decision] = ()
    prompts: Mapping[str, str] = field(default_factory=Prompts)
    instructions: Sequence[Instruction] = ()  # Which ones apply depends on the paths, so each review adds its own.
    notices: Sequence[str] = ()  # A sentence for each decision or instruction file that could not be read.


def load_knowledge(tree: Tree, config: Config) -> Knowledge:
    """Loads every skill, with the decisions and the prompts."""
    skills, problems = load_skills(tree, config)
    decisions, notices = decisions_in_force(tree, config)
    return Knowledge(skills, problems, decisions, load_prompts(tree), notices=notices)


def load_skills(tree: Tree, config: Config) -> tuple[dict[str, Skill], list[str]]:
    """The root's, the packages', the shared and the built-in skills by name, and a notice for each file skipped."""
    read = [read_skills(tree, SkillFolder(tree, path, name)) for name, path in skill_folders(tree, config).items()]
    shared, shared_notices = shared_skills(config.shared)
    skills, name_clashes = by_name((skill for found, _ in read for skill in found), shared)
    return skills, [*(notice for _, notices in read for notice in notices), *shared_notices, *name_clashes]


def decisions_in_force(tree: Tree, config: Config) -> tuple[list[Decision], list[str]]:
    """The repository's decisions and the shared ones, and a notice for each file not read."""
    own, notices = load_decisions(tree)
    decisions, shared_notices = with_shared_decisions(own, config.shared)
    return decisions, [*notices, *shared_notices]
