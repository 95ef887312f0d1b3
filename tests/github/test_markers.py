import random

from decisis.github import markers
from decisis.models import Concern, Report

SIGNER = markers.Signer("a-secret", "https://github.example.invalid/acme/shop/pull/7")


def noisy_concern(n, severity):
    noise = random.Random(n).randbytes(1000).hex()
    where = {"path": "a.py", "start_line": 1, "end_line": 1}
    return Concern(lenses=("contract",), severity=severity, source="model", title=noise[:200], body=noise, **where)


def marker_of(*concerns):
    report = Report(outcome="complete", mode="model", head="abc", concerns=concerns)
    return markers.summary_marker(markers.StoredSummary(report=report), SIGNER)


def test_a_report_too_large_for_its_marker_keeps_its_most_severe_concerns():
    concerns = (noisy_concern(0, "blocker"), *(noisy_concern(n, "important") for n in range(1, 400)))
    marker = marker_of(*concerns)

    kept = markers.read_summary(marker).report

    assert len(marker) <= 45_000
    assert (kept.head, kept.concerns[0].title) == ("abc", concerns[0].title)


def test_a_damaged_or_later_marker_is_still_the_summary_but_proves_nothing():
    for body in (f"<!-- decisis:summary v{version} AAAA -->" for version in (1, 2, 3)):
        assert markers.is_summary(body) and markers.read_summary(body) is None


def test_a_signature_holds_for_one_text_one_key_and_one_pull_request():
    marker, other = marker_of(), marker_of(noisy_concern(0, "blocker"))
    grafted = " ".join([*other.split()[:4], *marker.split()[4:]])

    assert SIGNER.has_signed(marker) and markers.read_summary(grafted) and not SIGNER.has_signed(grafted)
    assert not markers.Signer("another", SIGNER.pull_url).has_signed(marker)
    assert not markers.Signer(None, SIGNER.pull_url).has_signed(marker)
    assert not markers.Signer(SIGNER.secret, f"{SIGNER.pull_url}0").has_signed(marker)
