"""Where the user's project is."""

from pathlib import Path

SETTINGS_FILE = "cdktf.json"


def project_folder() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / SETTINGS_FILE).is_file()), None)
