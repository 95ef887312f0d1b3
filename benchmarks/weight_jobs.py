"""Installs decisis and PR-Agent, and measures either as one job of GitHub Actions. Needs Linux's /proc."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from weight_fakes import Hub, Model

ROOT = Path(__file__).resolve().parent.parent
PR_AGENT = "pr-agent[github]==0.49.0"
MODEL = "claude-sonnet-5-6"
SEALED = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
# Only an install sees these, and only to find the package index.
_FOR_INSTALLS = ("SSL_CERT_FILE", "SSL_CERT_DIR", "UV_DEFAULT_INDEX", "HTTPS_PROXY", "https_proxy")
_LITELLM_DOWNLOADS = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)
_SAMPLE_S = 0.01


@dataclass(frozen=True)
class Cost:
    cpu: float  # Seconds, with those of all child processes.
    memory: float  # The peak of the sum of all its processes' resident MiB.


@dataclass(frozen=True)
class Review:
    cost: Cost
    hub: Hub
    model: Model
    report: dict | None  # Only decisis writes one.


def measure(command: Sequence[object], env: Mapping[str, object], folder: Path) -> Cost:
    env, samples, ended = {name: str(value) for name, value in env.items()}, [[0.0]], threading.Event()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), env=env, cwd=folder, stdout=log, stderr=log)

        def sample() -> None:
            while not ended.wait(_SAMPLE_S):
                samples.append(_resident(process.pid) or [0.0])

        threading.Thread(target=sample).start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        ended.set()
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()[-6000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, max(map(sum, samples)))


def _resident(pid: int, parents_command: bytes = b"") -> list[float]:
    process = Path(f"/proc/{pid}")
    with contextlib.suppress(OSError):
        # Until a child starts its own program, it shows its parent's memory.
        if (command := (process / "cmdline").read_bytes()) != parents_command:
            own = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
            children = (child for file in process.glob("task/*/children") for child in file.read_text().split())
            return [own, *(size for child in children for size in _resident(int(child), command))]
    return []


class Program:
    name: str
    arguments: tuple[str, ...]

    def __init__(self, folder: Path, base_python: Path) -> None:
        self.folder = folder / self.name
        self.venv = self.folder / f"{self.name}-venv".lower()
        self.python = self.venv / "bin" / "python"
        self._base_python = base_python

    def install(self) -> Cost:
        """With an empty cache, as on a new runner."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        env = SEALED | {name: os.environ[name] for name in _FOR_INSTALLS if name in os.environ}
        env |= {"PATH": f"{Path(sys.executable).parent}:{env['PATH']}", "RUNNER_TEMP": self.folder}
        with tempfile.TemporaryDirectory(dir=self.folder) as cache:
            env |= {"UV_CACHE_DIR": cache, "UV_PYTHON_DOWNLOADS": "never", "UV_PYTHON_SEARCH_PATH": self._base_python}
            return measure(["bash", "-ec", self._install_script()], env, self.folder)

    def drop_bytecode(self) -> None:
        for folder in list(self.folder.rglob("__pycache__")):
            shutil.rmtree(folder)

    def review(self, origin: Path, base: str, head: str, **variables: str) -> Review:
        """A first review of a new pull request, from a one-commit checkout and an empty home."""
        with Hub(origin) as hub, Model() as model, tempfile.TemporaryDirectory(dir=origin.parent) as folder:
            job = Path(folder)
            hub.origin.git("update-ref", "refs/heads/main", base)
            (job / "event.json").write_text(json.dumps(hub.open_pull(1, head).event()))
            hub.origin.git("clone", "-q", "--depth=1", "--branch=main", hub.repository()["clone_url"], job / "work")
            hub.git_requests = 0
            env = {
                **SEALED,
                **dict.fromkeys(("HOME", "RUNNER_TEMP"), job),
                "GITHUB_EVENT_NAME": "pull_request",
                "GITHUB_EVENT_PATH": job / "event.json",
                "GITHUB_OUTPUT": job / "output",
                "GITHUB_STEP_SUMMARY": job / "summary",
                "GITHUB_API_URL": hub.api_url,
                "GITHUB_GRAPHQL_URL": f"{hub.url}/api/graphql",
                "GITHUB_SERVER_URL": hub.url,
                "GITHUB_REPOSITORY": hub.slug,
                "GITHUB_TOKEN": hub.token,
                "ANTHROPIC_BASE_URL": model.url,
                "ANTHROPIC_API_KEY": model.key,
                **self._settings(hub),
                **variables,
            }
            cost = measure([self.python, *self.arguments], env, job / "work")
            if problems := hub.violations + model.violations:
                raise SystemExit(f"The fakes refused {self.name}: {problems}")
            if "no longer handled" not in hub.posted_text():
                raise SystemExit(f"{self.name} did not post the model's concern:\n{hub.posted_text()}")
            report = next((json.loads(file.read_text()) for file in job.glob("decisis-*/report.json")), None)
            return Review(cost, hub, model, report)

    def _install_script(self) -> str:
        raise NotImplementedError

    def _settings(self, hub: Hub) -> dict[str, object]:
        return {}


class Decisis(Program):
    name = "decisis"
    arguments = ("-I", "-B", "-m", "decisis", "action")

    def _install_script(self) -> str:
        """The Action's own step, on a copy of what it uses."""
        for name in ("src", "prompts", "skills"):
            shutil.copytree(ROOT / name, self.folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "requirements.txt", self.folder)
        return self._step("Install decisis")["run"]

    def _settings(self, hub: Hub) -> dict[str, object]:
        return {name: value for name, value in self._step("Run decisis")["env"].items() if "${{" not in str(value)}

    def _step(self, name: str) -> dict:
        steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
        return next(step for step in steps if step.get("name") == name)


class PrAgent(Program):
    name = "PR-Agent"
    arguments = ("-I", "-B", "-m", "pr_agent.servers.github_action_runner")

    def _install_script(self) -> str:
        return (
            f"uv venv --quiet --no-config --no-project --python '>=3.12' '{self.venv}'\n"
            f"uv pip install --quiet --no-config --python '{self.venv}' '{PR_AGENT}'"
        )

    def _settings(self, hub: Hub) -> dict[str, object]:
        """Its defaults, but for the endpoints, the model, and /review without /describe and /improve."""
        model = f"anthropic/{MODEL}"
        return {
            "GITHUB__BASE_URL": hub.api_url,
            "CONFIG__MODEL": model,
            "CONFIG__FALLBACK_MODELS": "[]",  # The default is on OpenAI's servers.
            "CONFIG__CUSTOM_MODEL_MAX_TOKENS": 1_000_000,  # It does not know the model. Its own cap still applies.
            "CONFIG__NO_TEMPERATURE_MODELS": f'["{model}"]',
            "GITHUB_ACTION_CONFIG__AUTO_DESCRIBE": "false",
            "GITHUB_ACTION_CONFIG__AUTO_IMPROVE": "false",
            # These make LiteLLM and tiktoken use the files in their wheels, and read no .env file.
            **{f"LITELLM_LOCAL_{name}": "True" for name in _LITELLM_DOWNLOADS},
            "LITELLM_MODE": "PRODUCTION",
            "TIKTOKEN_CACHE_DIR": next(self.venv.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")),
            "HF_HUB_OFFLINE": "1",
        }
