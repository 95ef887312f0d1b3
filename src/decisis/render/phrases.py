"""The sentences that all formats share, so that no format makes a review sound better than another does."""

from collections import Counter

from decisis.models import DISPROVED, NOT_ASKED, NOT_CHECKED, NOT_COVERED, SEVERITIES, Concern, IssueFit, Report, Usage
from decisis.text.words import counted

_WHY_DROPPED: dict[str, str] = {
    "refuted": "refuted",
    "unfounded": "unfounded",
    "repeated": "already found by another tool",
    "pre-existing": "pre-existing",
    "duplicate": "the same as another concern",
    "late": "minor, on code that was reviewed before",
    "fixed": "fixed",
    "dismissed": "dismissed",
    "unlocated": "discarded as malformed or misquoted",
}
_BY_ATTRIBUTE = "mark it `-linguist-generated -linguist-vendored` in the base branch's `.gitattributes`"
_TO_HAVE_READ = {  # Maps a word in the reason why a file is left out to the way to have it read.
    "`ignore`": "take it out of `ignore`",
    **dict.fromkeys(("lock", "generated", "vendored"), _BY_ATTRIBUTE),
    **dict.fromkeys((NOT_COVERED, NOT_CHECKED), "review with a model"),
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
    text = " and ".join(found)
    if report.outcome in ("partial", "failed"):
        text = f"{text} so far" if found else "this is not an all-clear"
        if unread := sum(file.status == "unreviewed" for file in report.files):
            text += f"; {_files_were(unread)} not read"
    elif report.outcome == "complete" and not found:
        text = _all_clear(report)
    elif unchecked := sum(file.reason == NOT_CHECKED for file in report.files):
        text += f"; {_files_were(unchecked)} not read"
    if report.not_asked:
        others = f"{counted(report.not_asked, 'changed file')} {NOT_ASKED} went unreviewed"
        text = f"{text}; {others}" if text else others
    return ": ".join(filter(None, (status(report), text)))


def _all_clear(report: Report) -> str:
    read = sum(file.status == "reviewed" for file in report.files)
    if not read:
        return "no file could be checked"
    if uncovered := sum(file.reason in (NOT_COVERED, NOT_CHECKED) for file in report.files):
        return f"the checks found nothing in {counted(read, 'file')}; {_files_were(uncovered)} not read"
    return f"no concerns in {counted(read, 'file')}"


def _files_were(number: int) -> str:
    return f"{counted(number, 'file')} {'was' if number == 1 else 'were'}"


def files_left_out(report: Report) -> str:
    """Says how many files were ignored and why, and how to have them read."""
    tally = Counter(file.reason or "" for file in report.files if file.status == "ignored")
    if not tally:
        return ""
    kinds = "; ".join(f"{reason}: {count:,}" for reason, count in tally.most_common())
    remedies = dict.fromkeys(text for reason in tally for sign, text in _TO_HAVE_READ.items() if sign in reason)
    remedy = f" To have one read, {', or '.join(remedies)}." if remedies else ""
    return f"{_files_were(tally.total())} left out ({kinds}).{remedy}"


def how_closed(concern: Concern) -> str:
    if concern.state == "dismissed":
        return "Dismissed."
    if concern.omitted == "duplicate":
        return "The same as another comment."
    if concern.state == "fixed":
        return f"Fixed as of {concern.closed_at[:7]}."
    if concern.verdict in DISPROVED:
        return f"Withdrawn on a second look, as of {concern.closed_at[:7]}."
    return f"Withdrawn as of {concern.closed_at[:7]}: its file is now left out, or its rule no longer applies."


def how_met(fit: IssueFit) -> str:
    words = {"yes": "is met.", "partly": "is partly met.", "no": "is not met.", "unknown": "could not be judged."}
    return f"{words[fit.met]} {fit.lacking}".strip()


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


def why_left_out(concern: Concern) -> str:
    return _WHY_DROPPED.get(concern.why_dropped, "withdrawn")


def concerns_left_out(report: Report) -> str:
    tally = Counter(why_left_out(c) for c in report.dropped if c.omitted != "duplicate" and not c.is_open)
    return f"Left out: {', '.join(f'{count} {why}' for why, count in tally.items())}." if tally else ""


def footer(report: Report) -> list[str]:
    commit = [f"commit {report.head[:7]}"] if report.head else []
    others = [f"{counted(len(report.findings), 'finding')} by other tools"] if report.findings else []
    reused = ["reused"] if report.reused else []
    return [*commit, *([coverage(report)] if report.files else []), *others, *reused, cost(report.usage)]


def place(concern: Concern) -> str:
    if not concern.located:
        return concern.path
    lines = concern.start_line if concern.start_line == concern.end_line else f"{concern.start_line}-{concern.end_line}"
    return f"{concern.path}:{lines}"


def origin(concern: Concern) -> list[str]:
    """Returns labels that say who raised a concern, on what grounds, and how far it was checked."""
    labels = [", ".join(concern.lenses)]
    if concern.source == "check":
        labels.append("static check")
    elif concern.verdict == "unverified":
        labels.append("unverified")
    if concern.state == "reopened":
        labels.append("reopened")
    if not concern.located:
        labels.append("its exact lines are not known")
    if concern.ambiguous:
        labels.append("this code occurs more than once in the file")
    labels += [f"skill `{name}`" for name in concern.skills]
    return labels + [f"decision `{name}`" for name in concern.decisions]


def plain_message(concern: Concern) -> str:
    return f"{concern.title}\n\n{concern.body}\n\n({'; '.join(origin(concern))})"
