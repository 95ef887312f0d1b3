"""Tells binary files from text."""

import re
from posixpath import splitext

_SAMPLE_CHARACTERS = 8_000
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x7f-\x9f]")
_FORMATS = {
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
_EXTENSIONS = {extension for extensions in _FORMATS.values() for extension in extensions.split()}


def looks_binary(text: str) -> bool:
    """Unlike for git, a stray NUL does not make text binary: it would be a way to hide code from review."""
    start = text[:_SAMPLE_CHARACTERS]
    return "\0" in start and (start.count("\0") + len(_CONTROL.findall(start))) * 10 > len(start)


def is_binary_format(path: str, text: str) -> bool:
    """A PDF or an image may begin with pages of text, so where the name says binary one sign is enough."""
    return has_binary_name(path) and ("\0" in text or text.startswith("%PDF-"))


def is_text_among_nuls(text: str) -> bool:
    """As in UTF-16 without a byte order mark, or code that was padded to look binary."""
    return not _CONTROL.search(text[:_SAMPLE_CHARACTERS])


def has_binary_name(path: str) -> bool:
    _, dot, extension = path.rpartition(".")
    return bool(dot) and extension.lower() in _EXTENSIONS


def same_extension(path: str, other: str) -> bool:
    return splitext(path)[1] == splitext(other)[1]
