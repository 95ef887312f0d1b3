"""Turns a file's bytes into the text that an editor would show."""

import math
from dataclasses import dataclass

from charset_normalizer import from_bytes

UTF_8 = "UTF-8"
_SCORED_BYTES = 100_000
# By Python's name for each encoding, the name that people know. Latin-1 accepts any bytes.
_ENCODINGS = {
    "utf_8": UTF_8,
    "utf_16": "UTF-16",
    "utf_32": "UTF-32",
    "cp932": "Shift JIS",
    "cp949": "EUC-KR",
    "gbk": "GBK",
    "euc_jp": "EUC-JP",
    "big5": "Big5",
    "cp1251": "Windows-1251",
    "cp1252": "Windows-1252",
    "latin_1": "Latin-1",
}


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str  # Without a byte order mark.
    codec: str
    has_bom: bool

    @property
    def is_guess(self) -> bool:
        """Only Unicode can be told for certain from the bytes."""
        return not self.codec.startswith("utf")

    @property
    def is_wide(self) -> bool:
        """UTF-16 or UTF-32, which git and GitHub take for binary."""
        return self.codec in ("utf_16", "utf_32")

    @property
    def encoding(self) -> str:
        """Its name, for people."""
        name = _ENCODINGS[self.codec]
        return f"{name} (a guess)" if self.is_guess else f"{name} with a BOM" if self.has_bom else name


def decode(content: bytes) -> Decoded:
    # The library ranks the encodings by how much the text looks like prose, which code does not. So no score rules
    # one out, and a byte order mark or valid UTF-8 comes before the ranking. ASCII needs no scoring.
    matches = from_bytes(
        content,
        steps=1,
        chunk_size=0 if content.isascii() else _SCORED_BYTES,
        threshold=math.inf,
        cp_isolation=list(_ENCODINGS),
        preemptive_behaviour=False,
    )
    match = max(matches, key=lambda match: (match.bom, match.encoding == "utf_8"))
    return Decoded(str(match), match.encoding, match.bom)
