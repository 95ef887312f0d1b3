"""Time and memory of a review without a model, in a repository of Django's size and in one ten times that.

python benchmarks/static_speed.py DJANGO_SOURCE_FOLDER --cache DIR

The folder is an unpacked source release, which is read and never run. The large repository adds nine copies
under other package names, with every file's content made distinct. The change is the same in both: it edits
function bodies in 20 files, gives a used function another required parameter and removes a used name.
Figures are medians. CPU time includes git and ruff; memory is the peak of the largest process.
"""

import argparse
import ast
import json
import multiprocessing
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from releases import ENVIRONMENT, git, review_command

FILES, LINES = 20, 500
CONTRACT_EDITS = {
    "django/utils/text.py": ("def capfirst(x)", "def capfirst(x, locale)"),
    "django/utils/timezone.py": ("def is_naive(", "def lacks_zone("),
}


def edited_bodies(text: str, count: int) -> str:
    """Rewrites one-line statements that make a call, spread over the file."""
    lines = text.split("\n")
    statements = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Assign | ast.Return))
    calls = sorted(n.lineno for n in statements if isinstance(n.value, ast.Call) and n.lineno == n.end_lineno)
    for number in calls[:: max(1, len(calls) // count)][:count]:
        lines[number - 1] += "  # Edited."
    return "\n".join(lines)


def change(files: dict[str, bytes]) -> dict[str, bytes]:
    sources = sorted((p for p in files if p.startswith("django/") and p.endswith(".py")), key=lambda p: -len(files[p]))
    count = -(-LINES // (2 * FILES))  # An edited line is one removed and one added.
    edited = {path: edited_bodies(files[path].decode(), count).encode() for path in sources[: 5 * FILES : 5]}
    for path, (old, new) in CONTRACT_EDITS.items():
        assert old.encode() in files[path], f"{path} lacks {old}"
        edited[path] = edited.get(path, files[path]).replace(old.encode(), new.encode())
    return edited


def copies(files: dict[str, bytes], count: int) -> Iterator[tuple[str, bytes]]:
    yield from files.items()
    for name in (f"django{number}" for number in range(1, count)):
        for path, content in files.items():
            renamed = content.replace(b"django", name.encode()) + f"\n# {name}\n".encode()
            yield f"copies/{name}/{path.replace('django', name)}", renamed


def build(repo: Path, files: dict[str, bytes], count: int) -> None:
    repo.mkdir(parents=True)
    git(repo, "init", "-q", "-b", "main")
    command = ["git", "-C", str(repo), "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=ENVIRONMENT) as importer:
        for commit in (copies(files, count), change(files).items()):
            importer.stdin.write(b"commit refs/heads/main\ncommitter B <b@example.com> 0 +0000\ndata 0\n")
            for path, content in commit:
                importer.stdin.write(f"M 644 inline {path}\ndata {len(content)}\n".encode() + content + b"\n")


def run(repo: Path) -> tuple[float, float, float, int]:
    start = time.perf_counter()
    with subprocess.Popen(
        review_command(repo, "HEAD^", "HEAD"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=ENVIRONMENT
    ) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    wall = time.perf_counter() - start
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, len(json.loads(output)["concerns"])


def prepare(source: Path, repos: dict[int, Path]) -> None:
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    for count, repo in repos.items():
        build(repo, files, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", type=Path, help="the folder that holds django/, tests/ and docs/")
    parser.add_argument("--cache", required=True, type=Path, metavar="DIR", help="where the repositories are built")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    repos = {count: args.cache / f"django-x{count}" for count in (1, 10)}
    if missing := {count: repo for count, repo in repos.items() if not repo.exists()}:
        # Building runs in its own process, because the reviews would otherwise inherit its peak memory.
        builder = multiprocessing.Process(target=prepare, args=(args.source, missing))
        builder.start()
        builder.join()
    print("| files | change | wall, s | CPU, s | peak, MiB | concerns |\n" + "| --- " * 6 + "|")
    walls = []
    for repo in repos.values():
        wall, cpu, peak, concerns = map(statistics.median, zip(*(run(repo) for _ in range(args.runs)), strict=True))
        size = len(git(repo, "ls-tree", "-r", "--name-only", "HEAD").splitlines())
        stat = git(repo, "diff", "--shortstat", "HEAD^", "HEAD")
        print(f"| {size:,} | {stat} | {wall:.2f} | {cpu:.2f} | {peak:.0f} | {concerns:g} |", flush=True)
        walls.append(wall)
    print(f"\nTen times the size takes {walls[1] / walls[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
