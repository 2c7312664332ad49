"""Packs the stand-in as the one executable file that a release holds."""

import io
import zipfile
from functools import cache
from pathlib import Path


@cache
def executable(version: str) -> bytes:
    """The same bytes for the same version, such as "1.36.4+k3s1"."""
    modules = [path for path in sorted(Path(__file__).parent.glob("*.py")) if not path.name.startswith("test_")]
    sources = {f"k3s/{path.name}": path.read_text() for path in modules}
    sources["__main__.py"] = f"from k3s.main import main\nmain({version.removeprefix('v')!r})\n"
    packed = io.BytesIO()
    packed.write(b"#!/usr/bin/python3 -I\n")
    with zipfile.ZipFile(packed, "w") as archive:
        for name, source in sources.items():
            archive.writestr(zipfile.ZipInfo(name), source)
    return packed.getvalue()
