"""The GUI-independent layers of Partwise: reading, fitting, summarizing and serialization."""

from pathlib import Path

__version__ = "0.2.0"

RESOURCES = Path(__file__).resolve().parent.parent / "resources"
