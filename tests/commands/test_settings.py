import pytest

from decisis.config import Config, load_config, read_overrides
from decisis.environment import Environment
from decisis.errors import UsageError

CLEAN = "model: claude-opus-5-6\nlearn: off\nlanguage: no\nignore:\n  - docs/\nverify: false\nmin_severity: nit\n"
MEANT = Config(model="claude-opus-5-6", learn="off", language="no", ignore=("docs/",), verify=False, min_severity="nit")


def load(repo, text, name="config.yml", variables=None, given=None):
    overrides = read_overrides(Environment(variables or {}, {}), given or {})
    return load_config(repo.open(), repo.commit({f".decisis/{name}": text}), overrides, Environment.read())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.yml", CLEAN),
        ("Config.YAML", "\ufeff\n" + CLEAN.replace("\n", "\r\n\r\n")),
        ("config.yml", CLEAN.replace("min_severity: nit", "Min-Severity: NIT").replace("false", "No")),
        ("config.yml", CLEAN.replace("\n  - docs/", " docs/") + "roles:\nbudget_usd: ~\n"),
        ("config.yml", CLEAN.replace(": ", ":\xa0").replace("  - ", "\xa0\xa0-\xa0")),
        ("config.yml", CLEAN.replace("docs/\n", "docs/\n  -\n").replace("\n", "\r")),
    ],
)
def test_a_config_as_people_save_it_reads_like_a_clean_one(repo, name, text):
    assert load(repo, text, name) == MEANT


def test_options_beat_variables_which_beat_the_file(repo):
    variables = {"DECISIS_MAX_COMMENTS": "2", "DECISIS_MAX_TURNS": "2"}

    config = load(repo, "max_comments: 1\nmax_turns: 1\ntimeout_s: 1\n", variables=variables, given={"max_turns": "3"})

    assert (config.timeout_s, config.max_comments, config.max_turns) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ignroe: [a]", "unknown key `ignroe`. Did you mean `ignore`?"),
        ("ignroe:", "Did you mean `ignore`?"),
        ("roles: {verifer: {model: x}}", "`roles.verifer`. Did you mean `verifier`?"),
        ("roles: {verifier: {efort: low}}", "`roles.verifier.efort`. Did you mean `effort`?"),
        ("ignore: ['[a-']", "`[a-` is not a valid gitignore pattern"),
        ("budget_usd: -1", "greater than 0"),
        ("skills_dir: ../elsewhere", "inside the repository"),
        ("model: a\nModel: b", "given twice (line 2)"),
        ("ignore:\n  - *.lock", "not valid YAML on line 2"),
        ("ignore: [docs/, *.lock]", "`*.lock` needs quotes"),
        ("ignore:\n  - docs/\n  - !keep.md", "`!keep.md` on line 3 needs quotes"),
        ("ignore:\n\t- docs/", "spaces, not tabs"),
        ("ignore: docs/ *.snap", "one pattern or several"),
        ("ignore: docs/, *.{js,ts", "`*.{js,ts` has a brace that is not closed"),
        ("ignore: docs\\api", "write `/`"),
        ("ignore: données/".encode("latin-1"), "not UTF-8"),
        ("'[x]': 1", "unknown key `[x]`"),
        ("prices: {m: {inptu: 1, input: 1, output: 1}}", "`prices.m.inptu`. Did you mean `input`?"),
        ("- a", "`key: value`"),
        ("a: " + "[" * 60 + "]" * 60, "nested too deeply"),
        ("model: x".encode("utf-16-le"), "binary"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_config_names_the_file_and_the_cause(repo, text, cause):
    with pytest.raises(UsageError) as raised:
        load(repo, text)

    assert cause in str(raised.value) and ".decisis/config.yml" in str(raised.value)
