"""Turns a file's bytes into the text that an editor would show, and tells binary files from text."""

import math
import re
from dataclasses import dataclass
from posixpath import splitext

from charset_normalizer import from_bytes

UTF_8 = "UTF-8"
_SCORED_BYTES = 100_000
# Maps Python's name for each encoding to its common name. Latin-1 accepts any bytes, so decoding never fails.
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

_SAMPLE_CHARACTERS = 8_000
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x7f-\x9f]")
_BINARY_FORMATS = {
    "images": "ai apng avif bmp cur dds eps exr gif hdr heic icns ico jpeg jpg jxl ktx png psd tga tif tiff webp xcf",
    "sound and video": "aac aiff avi flac m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus wav webm wmv",
    "fonts": "eot otf pfb ttc ttf woff woff2",
    "documents and models": "blend doc docm docx epub fbx fig glb odp ods odt pdf ppt pptx sketch stl xls "
    "xlsb xlsm xlsx",
    "archives": "7z aar apk br bz2 crate deb dmg egg gem gz iso jar lottie lz4 nupkg rar rpm tar tgz vsix war "
    "whl xz zip zst",
    "compiled code": "a class dll dylib exe lib mo nib o obj pdb pyc qm so wasm",
    "data": "arrow avro bin dat db ds_store h5 hdf5 joblib keras mat mmdb npy npz onnx orc parquet pb pcap pickle pkl "
    "pt pth rds safetensors sqlite sqlite3 tflite",
    "keys": "cer der gpg jks keystore p12 pfx snk",
}
_BINARY_EXTENSIONS = {extension for extensions in _BINARY_FORMATS.values() for extension in extensions.split()}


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
        """Whether it is UTF-16 or UTF-32, which git and GitHub take for binary."""
        return self.codec in ("utf_16", "utf_32")

    @property
    def encoding(self) -> str:
        """The encoding's name, as it is shown to people."""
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


def looks_binary(text: str) -> bool:
    """Git takes any file with a NUL for binary. Here a stray NUL is not enough, or it could hide code from review."""
    start = text[:_SAMPLE_CHARACTERS]
    return "\0" in start and (start.count("\0") + len(_CONTROL.findall(start))) * 10 > len(start)


def is_binary_format(path: str, text: str) -> bool:
    """A PDF or an image may begin with pages of text, so with a binary extension one NUL or a PDF header is enough."""
    return has_binary_name(path) and ("\0" in text or text.startswith("%PDF-"))


def is_text_among_nuls(text: str) -> bool:
    """Whether NULs are the only binary sign, as in UTF-16 without a BOM, or in code padded to look binary."""
    return not _CONTROL.search(text[:_SAMPLE_CHARACTERS])


def has_binary_name(path: str) -> bool:
    _, dot, extension = path.rpartition(".")
    return bool(dot) and extension.lower() in _BINARY_EXTENSIONS


def same_extension(path: str, other: str) -> bool:
    return splitext(path)[1] == splitext(other)[1]
