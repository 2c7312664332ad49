"""Pipfile.lock without Pipenv.

lockfile.py requirements SECTION...   print the sections' pins for pip
lockfile.py strip                     drop the package index, so that everyone installs from their own
"""

import json
import sys
from pathlib import Path

LOCK = Path("Pipfile.lock")


def print_requirements(*sections: str) -> None:
    lock = json.loads(LOCK.read_text())
    packages = {name: package for section in sections for name, package in lock[section].items()}
    for name, package in packages.items():
        if "path" not in package:
            markers = [f"; {package['markers']}"] if "markers" in package else []
            print(name + package["version"], *markers, *(f"--hash={digest}" for digest in package["hashes"]))


def strip_index() -> None:
    lock = json.loads(LOCK.read_text())
    lock["_meta"]["sources"] = []
    for package in [*lock["default"].values(), *lock["develop"].values()]:
        package.pop("index", None)
    LOCK.write_text(json.dumps(lock, indent=4, sort_keys=True) + "\n")


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    {"requirements": print_requirements, "strip": strip_index}[command](*arguments)
