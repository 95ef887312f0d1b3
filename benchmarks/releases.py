"""How many regressions between two published releases a review without a model finds, and in how many reports.

python benchmarks/releases.py evals/releases.jsonl --cache DIR

Each pair becomes two commits of a repository in the cache. Releases are unpacked, never installed or run.
An item is found when a concern in its file names its symbol as a whole word. A concern that groups several
removed modules stands in one of them and quotes the others, so an item that only such a quote places is
counted apart.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

# No credential, model setting or git configuration of the machine reaches the product.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    **dict.fromkeys(("ANTHROPIC_BASE_URL", "GITHUB_API_URL", "GITHUB_SERVER_URL"), "http://127.0.0.1:9"),
}


def git(repo: Path, *args: str, stdin: bytes = b"") -> str:
    command = ["git", "-C", str(repo), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", *args]
    return (
        subprocess.run(command, input=stdin, capture_output=True, env=ENVIRONMENT, check=True).stdout.decode().strip()
    )


def review_command(repo: Path, base: str, head: str) -> list[str]:
    options = ["--no-model", "--format", "json", "-C", str(repo), "--base", base, "--head", head]
    return [sys.executable, "-m", "decisis", "review", *options]


def review(repo: Path, base: str, head: str) -> list[dict]:
    done = subprocess.run(review_command(repo, base, head), capture_output=True, text=True, env=ENVIRONMENT)
    if not done.stdout or (report := json.loads(done.stdout))["outcome"] == "failed":
        raise SystemExit(f"The review of {head} in {repo} failed:\n{done.stdout}{done.stderr}")
    return report["concerns"]


def unpack(ecosystem: str, package: str, version: str, tree: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if ecosystem == "pypi":
            command = ["pip", "download", "--no-deps", "--only-binary", ":all:", f"{package}=={version}"]
        else:
            command = ["npm", "pack", "--ignore-scripts", f"{package}@{version}"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        [archive] = Path(folder).iterdir()
        if ecosystem == "pypi":
            with zipfile.ZipFile(archive) as wheel:
                wheel.extractall(tree, [name for name in wheel.namelist() if ".dist-info/" not in name])
        else:
            with tarfile.open(archive) as tarball:
                tarball.extractall(folder, filter="data")
            shutil.copytree(Path(folder, "package"), tree, dirs_exist_ok=True)


def repository(case: dict, cache: Path) -> Path:
    repo = cache / case["id"]
    if not repo.is_dir():
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            draft = Path(folder)
            git(draft, "init", "-q")
            for version in (case["base"], case["head"]):
                git(draft, "rm", "-rq", "--ignore-unmatch", ".")
                unpack(case["ecosystem"], case["package"], version, draft)
                git(draft, "add", "-Af")
                git(draft, "commit", "-qm", version)
            draft.rename(repo)
    return repo


def score(item: dict, concerns: list[dict]) -> str:
    naming = [c for c in concerns if re.search(rf"\b{re.escape(item['symbol'])}\b", f"{c['title']} {c['body']}")]
    if any(concern["path"] == item["path"] for concern in naming):
        return "found"
    is_quoted = any(quote["path"] == item["path"] for concern in naming for quote in concern["evidence"])
    return "grouped" if is_quoted and item["kind"] == "removed-module" else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", type=Path, help="a file with one JSON pair of releases a line")
    parser.add_argument("--cache", required=True, type=Path, metavar="DIR", help="where the releases are unpacked")
    parser.add_argument("--bodies", action="store_true", help="print each report in full")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[tuple[list[str], int]]] = {}
    for case in map(json.loads, args.cases.read_text("utf-8").splitlines()):
        concerns = review(repository(case, args.cache.resolve()), "HEAD^", "HEAD")
        scores = [score(item, concerns) for item in case["expected"]]
        results.setdefault(case["ecosystem"], []).append((scores, len(concerns)))
        items = ", ".join(f"{item['symbol']} {s}" for item, s in zip(case["expected"], scores, strict=True))
        print(f"{case['id']}: {len(concerns)} reports; {items or 'control'}", flush=True)
        for concern in concerns:
            print(f"    {concern['path']}:{concern['start_line']}: {concern['title']}")
            if args.bodies:
                print(f"{concern['body']}\n")
    print("\n| ecosystem | items | found | found in a group | reports on defect pairs | reports on controls |")
    print("| --- " * 6 + "|")
    for ecosystem, pairs in results.items():
        items = [s for scores, _ in pairs for s in scores]
        volumes = (sum(count for scores, count in pairs if bool(scores) is wanted) for wanted in (True, False))
        print("", ecosystem, len(items), items.count("found"), items.count("grouped"), *volumes, "", sep=" | ")


if __name__ == "__main__":
    main()
