"""Makes a skill's rule skip the paths of an exception. A rule runs without a model, so it never reads the text."""

import io

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from decisis.knowledge.entries import Edit
from decisis.knowledge.skills import companions
from decisis.learn.files import InvalidLessonError, KnowledgeFiles


def with_muted_rule(knowledge: KnowledgeFiles, edit: Edit) -> KnowledgeFiles:
    """Adds the edit's paths to the `ignores` of the rule that it names."""
    skill = knowledge.skills.get(edit.name)
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    for path in companions(skill.file, "check") if skill and skill.file else ():
        old = knowledge.text(path) or ""
        try:
            rules = [rule for rule in yaml.load_all(old) if rule is not None]
        except YAMLError as error:
            raise InvalidLessonError(f"{path} cannot be edited: {error}") from error
        for rule in (rule for rule in rules if isinstance(rule, dict) and str(rule.get("id")) == edit.mutes):
            ignored = list(rule.get("ignores") or ())
            if added := [pattern for pattern in edit.paths if pattern not in ignored]:
                rule["ignores"] = [*ignored, *added]
                text = io.StringIO(newline="\r\n" if "\r\n" in old else "\n")
                yaml.dump_all(rules, text)
                return knowledge.with_files({path: text.getvalue()})
    return knowledge
