"""Atomic file writes."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file so that readers see either its previous content or all of `content`.

    The bytes go to the temporary file `.NAME.draft` beside `path`, which then replaces `path`.

    Args:
        path: The file to create or replace. Missing parent directories are created.
        content: The file's new content.

    Raises:
        OSError: The file cannot be written. Its previous content is unchanged.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.draft")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            # Without `fsync`, a power failure could persist the rename but not the content.
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
