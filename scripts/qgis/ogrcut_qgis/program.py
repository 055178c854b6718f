"""Finding and running the ogrcut program."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsSettings

SETTING = "OGRCUT_PROGRAM"
# QGIS points these at its own copies of PROJ and GDAL, which the program's may not be able to read.
SHIELDED = ("PROJ_", "GDAL_", "OGR_", "CPL_")
# With this set, the program does not split a flag's value at commas, so a field's name may have them.
WHOLE_VALUES = {"OGRCUT_WHOLE_VALUES": "1"}
# With this set, closing the program's input stops it cleanly. On Windows, a kill would leave its temporary files.
FOLLOW_STDIN = {"OGRCUT_FOLLOW_STDIN": "1"}
# The program that comes with the plugin, in the zip for one system.
BUNDLED = Path(__file__).with_name("bundle") / "bin" / ("ogrcut.exe" if sys.platform == "win32" else "ogrcut")
POLL_SECONDS = 0.1
# The user and the query of a URL, and a password in a connection string. The log may be saved and shared.
SECRETS = re.compile(r"(?<=://)[^/]*(?=@)|(?<=\?).*=.*|(?<=password=).*", re.IGNORECASE)


def find() -> str:
    chosen = QgsSettings().value(f"Processing/Configuration/{SETTING}", "")
    if not chosen and BUNDLED.is_file():
        # QGIS unpacks a plugin without its files' modes.
        if not os.access(BUNDLED, os.X_OK):
            BUNDLED.chmod(0o755)
        return str(BUNDLED)
    program = shutil.which(os.path.expanduser(chosen or "ogrcut"))
    if program is None:
        raise QgsProcessingException(
            f"Cannot find {chosen or 'ogrcut'}. Install the plugin's zip for this system, which has it, or name it "
            "under Settings > Options > Processing > Providers > ogrcut."
        )
    return str(program)


def _show(line: str, feedback: QgsProcessingFeedback, errors: list[str]) -> None:
    if line.startswith('{"'):
        progress = json.loads(line)
        if progress["done"] == 0:
            feedback.setProgressText(progress["stage"])
        feedback.setProgress(100 * progress["done"] / progress["total"] if progress["total"] else 0)
    elif line.startswith("warning:"):
        feedback.pushWarning(line)
    elif line.startswith("note:"):
        feedback.pushInfo(line)
    else:
        errors.append(line)


def _stop_when_cancelled(process: subprocess.Popen[str], feedback: QgsProcessingFeedback) -> None:
    while process.poll() is None:
        if feedback.isCanceled() and process.stdin:
            process.stdin.close()
        threading.Event().wait(POLL_SECONDS)


def run(arguments: list[str], feedback: QgsProcessingFeedback) -> Any:
    """Returns the run's summary, or a list of them for `process`, or None if it was cancelled."""
    command = [find(), arguments[0], "--json", "--progress=json", *arguments[1:]]
    feedback.pushCommandInfo(shlex.join(SECRETS.sub("***", word) for word in command))
    errors: list[str] = []
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(SHIELDED)}
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=inherited | WHOLE_VALUES | FOLLOW_STDIN,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        encoding="utf-8",
        errors="replace",
    ) as process:
        threading.Thread(target=_stop_when_cancelled, args=(process, feedback), daemon=True).start()
        summary = None
        for line in process.stdout or ():
            if line.startswith(('{"', '[{"')) and '"rows_out"' in line:
                summary = json.loads(line)
            else:
                _show(line.rstrip(), feedback, errors)
    if summary is None and not feedback.isCanceled():
        raise QgsProcessingException("\n".join(errors) or f"ogrcut ended with status {process.returncode}")
    return summary
