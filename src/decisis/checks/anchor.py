"""Where a check's concern is shown: on a line of the diff, where there is one."""

from collections.abc import Iterable
from dataclasses import dataclass

from decisis.domain.concern import Concern, Evidence, Lens, Severity

MAX_EVIDENCE = 10


@dataclass(frozen=True, slots=True)
class Anchor:
    path: str
    line: int
    code: str
    base_line: int | None = None

    def concern(
        self, severity: Severity, title: str, body: str, evidence: Iterable[Evidence], lens: Lens = "contract"
    ) -> Concern:
        return Concern(
            lenses=(lens,),
            severity=severity,
            source="check",
            verdict="confirmed",
            path=self.path,
            start_line=self.line,
            end_line=self.line,
            base_lines=(self.base_line, self.base_line) if self.base_line else None,
            code=self.code,
            title=title,
            body=body,
            evidence=tuple(dict.fromkeys(evidence))[:MAX_EVIDENCE],
        )
