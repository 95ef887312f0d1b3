"""Each case has a process of its own, because an import cannot be undone."""

import json
import os
import subprocess
import sys

import pytest

ON_DEMAND = "from decisis.adapters.claude_imports import load_sdk_on_demand\nload_sdk_on_demand()\n"
REVIEW = """
import atexit, sys
atexit.register(lambda: print(sum(name.startswith("anthropic.") for name in sys.modules), file=sys.stderr))
from decisis.app.cli import main
main()
"""
DESCRIBE = """
import importlib, json, sys
def described(value):
    return getattr(value, "__qualname__", None) or getattr(value, "__name__", None) or type(value).__name__
print(json.dumps({
    package: {name: described(getattr(importlib.import_module(package), name)) for name in names}
    for package, names in json.load(sys.stdin).items()
}))
"""
LIST = """
import anthropic, json, sys
is_package = lambda module: (module.__file__ or "").endswith("__init__.py")
packages = {name: m for name, m in sys.modules.items() if name.startswith("anthropic") and is_package(m)}
print(json.dumps({name: sorted(key for key in vars(m) if key[0] != "_") for name, m in packages.items()}))
"""


def python(code, *arguments, stdin="", **env):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def modules_of_a_review(shop, **env):
    done = python(REVIEW, "review", "-C", shop.path, "--format", "json", **env)
    assert json.loads(done.stdout)["usage"]["requests"] == 3
    return int(done.stderr.split()[-1]), done.stderr


def test_a_review_loads_a_third_of_the_pinned_sdk(shop, model):
    assert modules_of_a_review(shop)[0] < 1300


@pytest.mark.thorough
def test_the_sdk_loads_whole_and_logs_when_asked_to(shop, model):
    count, log = modules_of_a_review(shop, ANTHROPIC_LOG="info")

    assert count > 3000 and "HTTP Request: POST" in log


@pytest.mark.parametrize(
    "start",
    [
        "importlib.metadata.version = lambda name: '2.999.0'\nload()",
        "with ThreadPoolExecutor() as pool: pool.submit(load).result()",
    ],
    ids=["a release that was not tested", "a review in a thread, as under MCP"],
)
def test_the_sdk_is_left_alone_where_deferring_is_not_safe(start):
    code = f"""
import importlib.metadata, sys
from concurrent.futures import ThreadPoolExecutor
from decisis.adapters.claude_imports import load_sdk_on_demand as load
before = list(sys.meta_path)
{start}
print(sys.meta_path == before)
"""
    assert python(code).stdout == "True\n"


@pytest.mark.thorough
def test_every_public_name_of_the_sdk_means_what_it_does_after_a_whole_import():
    names = python(LIST).stdout

    whole, deferred = (python(start + DESCRIBE, stdin=names).stdout for start in ("import anthropic\n", ON_DEMAND))

    assert len(json.loads(names)) > 100 and json.loads(deferred) == json.loads(whole)
