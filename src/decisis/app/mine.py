"""The `eval mine` command."""

from contextlib import closing
from pathlib import Path

from decisis.adapters.git_blame import GitBlame
from decisis.adapters.git_clone import find_clone, resolve
from decisis.adapters.git_history import GitHistory
from decisis.adapters.git_workspace import GitWorkspace
from decisis.app.ledger import local_entries
from decisis.app.run import Run
from decisis.app.scenes import case_repo
from decisis.domain.errors import UsageError
from decisis.domain.words import counted
from decisis.evals.mine import Miner
from decisis.render.inert import log_safe_json


def mine_command(run: Run, folder: Path, limit: int, output: Path | None) -> None:
    if output and (output.exists() or not output.parent.is_dir()):
        raise UsageError(f"The cases cannot be written to {output}. Name a new file in a folder that exists.")
    say = run.terminal.say
    with closing(find_clone(folder)) as git:
        tools = GitWorkspace(git), GitHistory(git), GitBlame(git)
        entries, notices = local_entries(git)
        if git.is_shallow:
            notices.append("This clone is shallow, so old bugs cannot be traced. Run `git fetch --unshallow`.")
        miner = Miner(case_repo(folder, run.env), resolve(git, "HEAD"), *tools, lambda step: say(step, "dim"))
        cases = miner.cases(limit, entries)
    lines = [log_safe_json(run.redact.strings(case.model_dump())) for case in cases]
    if output and lines:
        output.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    elif lines:
        run.terminal.write("\n".join(lines))
    for notice in notices:
        say(notice, "yellow")
    controls = sum(not case.expected for case in cases)
    advice = "Read them, and delete those that are wrong." if cases else "Look further back with --history."
    say(f"Found {counted(len(cases) - controls, 'defect case')} and {counted(controls, 'control')}. {advice}")
