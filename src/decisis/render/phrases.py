"""The sentences that every format shares, so that none can read cleaner than another."""

from collections import Counter

from decisis.domain.concern import SEVERITIES, Concern, Verdict
from decisis.domain.report import Report
from decisis.domain.usage import Usage
from decisis.domain.words import counted

_WHY_DROPPED: dict[Verdict, str] = {
    "refuted": "refuted",
    "unfounded": "unfounded",
    "repeated": "already found by another tool",
    "pre-existing": "pre-existing",
    "late": "minor, on code that was reviewed before",
    "fixed": "fixed",
    "dismissed": "dismissed",
    "unlocated": "discarded as malformed or misquoted",
}


def status(report: Report) -> str:
    return f"{'Static review' if report.mode == 'static' else 'Review'} {report.outcome}"


def headline(report: Report) -> str:
    tally = Counter(concern.severity for concern in report.concerns)
    found = []
    if tally:
        kinds = ", ".join(f"{tally[severity]} {severity}" for severity in SEVERITIES if tally[severity])
        earlier = sum(concern.earlier for concern in report.concerns)
        standing = f"; {earlier} from earlier still {'stands' if earlier == 1 else 'stand'}" if earlier else ""
        found.append(f"{counted(tally.total(), 'concern')} ({kinds}{standing})")
    if report.questions:
        found.append(counted(len(report.questions), "open question"))
    if report.outcome in ("partial", "failed"):
        found = [f"{' and '.join(found)} so far"] if found else ["this is not an all-clear"]
    elif report.outcome == "complete" and not found:
        read = sum(file.status == "reviewed" for file in report.files)
        found = [f"no concerns in {counted(read, 'file')}" if read else "no file could be checked"]
    return ": ".join(filter(None, (status(report), " and ".join(found))))


def coverage(report: Report) -> str:
    tally = Counter(file.status for file in report.files)
    rest = "".join(f", {tally[kind]} {kind}" for kind in ("ignored", "unreviewed") if tally[kind])
    return f"{tally['reviewed']} of {counted(len(report.files), 'file')} reviewed{rest}"


def cost(usage: Usage) -> str:
    if not usage.requests:
        return "no model calls"
    dollars = "cost unknown (set `prices`)" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    cached = usage.cache_read_tokens / max(usage.prompt_tokens, 1)
    return f"{dollars}, {counted(usage.requests, 'request')}, {cached:.0%} of input from cache"


def left_out(report: Report) -> str:
    dropped = [concern for concern in report.dropped if concern.verdict != "duplicate"]
    tally = Counter(_WHY_DROPPED.get(concern.verdict, "below `min_severity`") for concern in dropped)
    return f"Left out: {', '.join(f'{count} {why}' for why, count in tally.items())}." if tally else ""


def footer(report: Report) -> list[str]:
    commit = [f"commit {report.head[:7]}"] if report.head else []
    others = [f"{counted(len(report.findings), 'finding')} by other tools"] if report.findings else []
    return [*commit, *([coverage(report)] if report.files else []), *others, cost(report.usage)]


def place(concern: Concern) -> str:
    lines = concern.start_line if concern.start_line == concern.end_line else f"{concern.start_line}-{concern.end_line}"
    return f"{concern.path}:{lines}"


def origin(concern: Concern) -> list[str]:
    """Who raised a concern, on what grounds, and how far it was checked."""
    labels = [", ".join(concern.lenses)]
    if concern.source == "check":
        labels.append("static check")
    elif concern.verdict == "unverified":
        labels.append("unverified")
    if concern.ambiguous:
        labels.append("this code occurs more than once in the file")
    labels += [f"skill `{name}`" for name in concern.skills]
    return labels + [f"decision `{name}`" for name in concern.decisions]


def plain_message(concern: Concern) -> str:
    return f"{concern.title}\n\n{concern.body}\n\n({'; '.join(origin(concern))})"
