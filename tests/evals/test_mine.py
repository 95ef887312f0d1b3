import json

from decisis.knowledge.entries import Entry, Range, Signal
from tests.shop import FILLER


def test_cases_come_from_escaped_bugs_the_ledger_and_changes_that_stood(lab, monkeypatch, tmp_path):
    repo = lab.repo
    stood = repo.commit({"limits.py": FILLER}, "Add limits")
    repo.commit({"sizes.py": FILLER}, "Add sizes")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    repo.commit({"sizes.py": FILLER.replace("= 3\n", "= 4\n"), "young.py": FILLER.lower()}, "Tune a size")
    missed = Signal(
        kind="miss", path="report.py", line=3, text="Slow on import.", seen=Range(base=lab.start, head=lab.base)
    )
    rejected = Signal(kind="rejected", path="a.py", seen=Range(base=lab.start, head="a" * 40))
    entries = {
        "pr-1": (missed, rejected.model_copy(update={"seen": Range(base=lab.start, head="b" * 40)})),
        "pr-2": (rejected,),
    }
    repo.git("checkout", "-q", "-b", "decisis/ledger")
    files = {
        f"entries/{key}.json": Entry(key=key, title="", landed_as=key, signals=signals).model_dump_json()
        for key, signals in entries.items()
    }
    repo.commit(files)
    repo.git("checkout", "-q", "main")

    result = lab.command("eval", "-C", repo.path, "mine")

    cases = {case["head"]: case for case in map(json.loads, result.out.splitlines())}
    assert {head: [(d["path"], d["lens"], d["fix"]) for d in case["expected"]] for head, case in cases.items()} == {
        lab.head: [("cart.py", "correctness", lab.fix)],
        lab.base: [("report.py", "performance", None)],
        "a" * 40: [],
        stood: [],
    }
    lab.file.write_text(result.out)
    assert lab.command("eval", lab.file, "-C", repo.path, "--no-model", "--case", cases[lab.head]["id"]).code == 0
    assert lab.command("eval", "mine", "-C", repo.path, "--output", lab.file).code == 2
