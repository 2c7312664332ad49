"""Where the lab keeps its things."""

from pathlib import Path

from tests.tools import TOOLS

LAB = TOOLS / "lab"
LAB_BIN = LAB / "bin"
IMAGE = LAB / "image"
SCRATCH = LAB / "run"
GUEST = Path(__file__).with_name("guest")
