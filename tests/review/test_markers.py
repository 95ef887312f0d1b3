import random

from decisis.domain.concern import Concern
from decisis.domain.report import Report
from decisis.review import markers


def noisy_concern(n, severity):
    noise = random.Random(n).randbytes(1000).hex()
    where = {"path": "a.py", "start_line": 1, "end_line": 1}
    return Concern(lenses=("contract",), severity=severity, source="model", title=noise[:200], body=noise, **where)


def test_a_report_too_large_for_its_marker_keeps_its_most_severe_concerns():
    concerns = (noisy_concern(0, "blocker"), *(noisy_concern(n, "important") for n in range(1, 400)))
    marker = markers.summary_marker(Report(outcome="complete", mode="model", head="abc", concerns=concerns))

    kept = markers.read_summary(marker)

    assert len(marker) <= 16_000
    assert (kept.head, kept.concerns[0].title) == ("abc", concerns[0].title)


def test_a_damaged_or_later_marker_is_still_the_summary_but_proves_nothing():
    for body in ("<!-- decisis:summary v1 AAAA -->", "<!-- decisis:summary v2 AAAA -->"):
        assert markers.is_summary(body) and markers.read_summary(body) is None
