"""Where things are, and how a run is to be made."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"


class BenchError(Exception):
    """A measurement that cannot be trusted. No figure is reported for it."""


@dataclass(frozen=True)
class Settings:
    rounds: int
    seconds: float
    latency: bool
    server_core: int
    load_core: int
    gyre_overrides: tuple[str, ...]
