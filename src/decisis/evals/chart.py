"""Draws scores as an SVG chart: a dot for each estimate, on a line for its interval."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from decisis.evals import table
from decisis.evals.score import Score
from decisis.evals.stats import Estimate
from decisis.render.sanitise import printable

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#555555")  # These are safe for colour blindness.
_WIDTH, _MARGIN, _AXIS_START, _AXIS_LENGTH, _LINE_HEIGHT = 900, 20, 300, 360, 18
_LABEL_CHARACTERS = 60


def chart(title: str, scores: Sequence[Score]) -> str:
    canvas = _Canvas()
    canvas.text(_MARGIN, f"{_label(title)}: estimates with 95% intervals", {"font-size": 16, "font-weight": "bold"})
    canvas.y += 8
    for number, score in enumerate(scores):
        canvas.y += _LINE_HEIGHT
        canvas.add("circle", {"cx": _MARGIN + 4, "cy": canvas.y, "r": 4, "fill": _colour(number)})
        counts = f"cases: {len(score.cases)}, failed: {score.errors}, partial: {score.partial}"
        canvas.text(_MARGIN + 16, f"{_label(score.name)} ({counts}, defects dropped: {score.dropped})")
    canvas.y += 2 * _LINE_HEIGHT
    for quarter in range(5):
        canvas.text(_AXIS_START + _AXIS_LENGTH * quarter / 4, f"{quarter / 4:.0%}", {"text-anchor": "middle"})
    for key, label in table.SHARES.items():
        estimates = [score.measures[key] for score in scores]
        canvas.measure(label, estimates, [table.share(estimate) for estimate in estimates], top=1, ticks=range(5))
    canvas.y += 2 * _LINE_HEIGHT
    canvas.text(_AXIS_START, "From zero, each on its own scale")
    for key, (label, form) in table.MEANS.items():
        estimates = [score.measures[key] for score in scores]
        top = max(estimate.high or estimate.value or 0 for estimate in estimates) or 1
        canvas.measure(label, estimates, [table.amount(estimate, form) for estimate in estimates], top, ticks=[0])
    return canvas.to_svg()


class _Canvas:
    """An SVG that is drawn from top to bottom, at the height `y`. ElementTree escapes all text."""

    def __init__(self) -> None:
        self._root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})
        self.add("rect", {"width": "100%", "height": "100%", "fill": "white"})
        self.y = 26

    def add(self, tag: str, attributes: dict[str, object]) -> Element:
        written = {key: f"{value:.1f}" if isinstance(value, float) else str(value) for key, value in attributes.items()}
        return SubElement(self._root, tag, written)

    def text(self, x: float, words: str, more: dict[str, object] | None = None) -> None:
        self.add("text", {"x": x, "y": self.y + 4, "font-size": 12, "fill": "#222222", **(more or {})}).text = words

    def measure(
        self, label: str, estimates: Sequence[Estimate], captions: Sequence[str], top: float, ticks: Sequence[int]
    ) -> None:
        """Draws one measure, with a row for each run. The axis ends at `top`, and `ticks` count its quarters."""
        if not any(estimate.of for estimate in estimates):
            return
        self.y += 8
        band = {"y": self.y + _LINE_HEIGHT / 2, "height": _LINE_HEIGHT * len(estimates)}
        self.add("rect", {**band, "x": _AXIS_START, "width": _AXIS_LENGTH, "fill": "#f3f3f3"})
        for quarter in ticks:
            self.add("rect", {**band, "x": _AXIS_START + _AXIS_LENGTH * quarter / 4, "width": 1, "fill": "#cccccc"})
        for number, (estimate, caption) in enumerate(zip(estimates, captions, strict=True)):
            self.y += _LINE_HEIGHT
            if number == 0:
                self.text(_MARGIN, label)
            self.text(_AXIS_START + _AXIS_LENGTH + 16, caption, {"fill": _colour(number)})
            self._mark(estimate, _AXIS_LENGTH / top, _colour(number))

    def _mark(self, estimate: Estimate, scale: float, colour: str) -> None:
        if estimate.low is not None and estimate.high is not None:
            span = {"x": _AXIS_START + estimate.low * scale, "width": (estimate.high - estimate.low) * scale}
            self.add("rect", {**span, "y": self.y - 1, "height": 2, "fill": colour})
        if estimate.value is not None:
            self.add("circle", {"cx": _AXIS_START + estimate.value * scale, "cy": self.y, "r": 4, "fill": colour})

    def to_svg(self) -> str:
        height = self.y + 26
        self._root.attrib |= {"width": str(_WIDTH), "height": str(height), "viewBox": f"0 0 {_WIDTH} {height}"}
        return tostring(self._root, encoding="unicode") + "\n"


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _label(text: str) -> str:
    """Shortens a text, and replaces the characters that XML forbids."""
    text = re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
    return text if len(text) <= _LABEL_CHARACTERS else f"…{text[-_LABEL_CHARACTERS:]}"
