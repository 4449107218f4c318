"""The systems and Python versions that asag runs on. An old Python must be able to read this file."""

import platform
import sys

# scikit-learn and transformers need the first, and Ray supports none past the last.
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
# Ray has no build for a Mac with an Intel processor, and asag's private Ray needs a POSIX shell.
_SYSTEMS = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")}


def exit_if_unsupported() -> None:
    python, system = tuple(sys.version_info[:2]), (platform.system(), platform.machine())
    if not OLDEST_PYTHON <= python <= NEWEST_PYTHON:
        oldest, newest, this = (".".join(map(str, it)) for it in (OLDEST_PYTHON, NEWEST_PYTHON, python))
        sys.exit(f"asag: This is Python {this}, and asag needs Python {oldest} to {newest}.")
    if system not in _SYSTEMS:
        sys.exit(
            f"asag: This is {' on '.join(system)}, and asag needs Linux on x86-64 or ARM64 (on Windows, in WSL 2), "
            "or macOS on Apple silicon."
        )
