"""Finds the prompts and skills that ship with decisis, in a wheel and in a checkout."""

from pathlib import Path


def data_folder(name: str) -> Path:
    package = Path(__file__).resolve().parent.parent
    in_wheel = package / "data" / name
    return in_wheel if in_wheel.is_dir() else package.parent.parent / name
