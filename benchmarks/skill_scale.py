"""Times `decisis skills match` among 100 and 100,000 skills, and scores it on a labelled query set.

The queries are in skill_queries.jsonl: a skill, and a change that it should be chosen for (model-labelled). The other
skills are sentences from the standard library's docstrings. One in ten also borrows two words of a labelled skill, and
one in three has paths.
"""

import argparse
import ast
import json
import os
import random
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

QUERIES = [json.loads(line) for line in Path(__file__).with_name("skill_queries.jsonl").read_text("utf-8").splitlines()]
LENSES = ("correctness", "performance", "contract")


class Seconds(NamedTuple):
    wall: float
    cpu: float  # This includes the time that git takes.

    def __str__(self):
        return f"{self.wall:.2f} s ({self.cpu:.2f} s CPU)"


def sentences():
    found = set()
    for file in Path(sysconfig.get_path("stdlib")).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                text = " ".join((ast.get_docstring(node) or "").split())
                found.update(part for part in re.split(r"(?<=\.) ", text) if 30 < len(part) < 160)
    return sorted(found)


def skill_file(name, description, body, paths, lens="correctness"):
    scope = f"  decisis-paths: {json.dumps(paths)}\n" if paths else ""
    front = f"name: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n"
    return f".claude/skills/{name}/SKILL.md", f"---\n{front}metadata:\n  decisis-lens: {lens}\n{scope}---\n{body}\n"


def library(size):
    pool, chance = sentences(), random.Random(1)
    yield from (skill_file(q["name"], q["description"], q["body"], q["paths"]) for q in QUERIES)
    for number in range(size - len(QUERIES)):
        description, near = chance.choice(pool), chance.choice(QUERIES)
        if number % 10 == 0:
            description += " " + " ".join(chance.choices(f"{near['description']} {near['body']}".split(), k=2))
        scopes = (
            f"services/s{number % 2000}/",
            f"services/s{number % 2000}/**/*.py",
            "*.py",
            f"{Path(near['path']).parent}/",
        )
        paths = chance.choices(scopes, (60, 36, 3, 1))[0] if number % 3 == 0 else ""
        yield skill_file(
            f"rule-{number}", description, " ".join(chance.choices(pool, k=6)), paths, chance.choice(LENSES)
        )


def commit(branch, files, parent=None):
    def data(text):
        return b"data %d\n%s\n" % (len(text.encode()), text.encode())

    head = f"commit refs/heads/{branch}\ncommitter Bench <bench@example.invalid> 0 +0000\n".encode() + data("Change")
    edits = (f"M 100644 inline {path}\n".encode() + data(text) for path, text in files)
    return b"".join([head, f"from refs/heads/{parent}\n".encode() if parent else b"", *edits])


def measure(size, folder):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
    env |= dict.fromkeys(("ANTHROPIC_BASE_URL", "GITHUB_API_URL"), "http://127.0.0.1:9")
    repo = folder / f"repo-{size}"
    changes = [commit(q["name"], [(q["path"], q["change"] + "\n")], "main") for q in QUERIES]
    later = commit("later", [skill_file("one-more", "One more.", "Text.", "")], "main")
    subprocess.run(["git", "init", "--quiet", "--bare", repo], env=env, check=True)
    stream = b"".join([commit("main", sorted(library(size))), later, *changes])
    subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=stream, env=env, check=True)

    def match(base, head):
        command = [sys.executable, "-m", "decisis", "skills", "match", "-C", repo, "--format", "json"]
        began, spent = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run([*command, "--base", base, "--head", head], env=env, check=True, capture_output=True)
        seconds = Seconds(time.perf_counter() - began, sum(os.times()[2:4]) - spent)
        return seconds, [skill["name"] for skill in json.loads(done.stdout)]

    cold, _ = match("main", QUERIES[0]["name"])
    runs = {query["name"]: match("main", query["name"]) for query in QUERIES}
    missed = [name for name, (_, ranked) in runs.items() if name not in ranked[:5]]
    warm = Seconds(*map(statistics.median, zip(*(seconds for seconds, _ in runs.values()), strict=True)))
    updated, _ = match("later", QUERIES[0]["name"])
    print(f"{size:,} skills: cold {cold}, warm {warm} (median), after one new skill {updated}")
    print(f"  in the top 5: {len(runs) - len(missed)} of {len(runs)}; missed: {', '.join(missed) or 'none'}")
    return warm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="build in this new folder, and leave it there")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(size, args.keep or Path(scratch)) for size in (100, args.skills))
    print(f"warm, large against small: {large.wall / small.wall:.2f} times, {large.cpu / small.cpu:.2f} by CPU")


if __name__ == "__main__":
    main()
