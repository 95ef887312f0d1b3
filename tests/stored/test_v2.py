"""Version 2 changed only the markers of summaries and concerns. These samples are never rewritten either."""

from pathlib import Path

from decisis.github import markers

SUMMARY, CONCERN = (Path(__file__).with_name("v2") / "markers.txt").read_text().splitlines()


def test_a_summarys_marker_and_its_signature():
    stored = markers.read_summary(SUMMARY)

    assert (stored.job.label, stored.fail_on, stored.report.reading.head) == ("review", "blocker", stored.report.head)
    assert [(c.check, len(c.subjects)) for c in stored.report.concerns] == [("python/run-time/undefined", 1), ("", 0)]
    assert sorted(concern.state for concern in stored.unlisted) == ["dismissed", "dismissed", "fixed", "fixed"]
    signer = markers.Signer("dummy-key-0000-1111", "https://github.example.invalid/acme/shop/pull/7")
    assert signer.has_signed(SUMMARY)


def test_a_closed_concerns_marker():
    summary, concern = markers.read_summary(SUMMARY), markers.read_concern(CONCERN).concern

    assert (concern.state, concern.verdict, concern.closed_at) == ("fixed", "confirmed", summary.report.head)
    assert concern.id in {each.id for each in summary.unlisted}
