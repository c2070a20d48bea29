"""A loopback HTTP server for the download tests."""

import functools
import hashlib
import http.server
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tcnjax.datasets.archives import Archive
from tcnjax.version import VERSION

LOOPBACK_HOST = "127.0.0.1"
DISCONNECT_FILE_NAME = "disconnect"
"""While the served directory has a file of this name, every response is truncated."""


class FileServer(NamedTuple):
    """A running server that serves the files in `directory` at `url`."""

    directory: Path
    url: str

    def add_archive(self, file_name, content, nested_archive_name=None):
        """Serves the bytes `content` as `file_name`, and returns the matching `Archive`."""
        (self.directory / file_name).write_bytes(content)
        checksum = hashlib.sha256(content).hexdigest()
        return Archive(self.url, file_name, checksum, nested_archive_name)


class RequestHandler(http.server.SimpleHTTPRequestHandler):
    """Serves files to tcnjax only, and can simulate a dropped connection."""

    def do_GET(self):
        """Responds with 403 unless `User-Agent` is the project's name and version."""
        if self.headers["User-Agent"] == f"tcnjax/{VERSION}":
            super().do_GET()
        else:
            self.send_error(403)

    def copyfile(self, source, output):
        """Sends the response body, or only two bytes of it if `DISCONNECT_FILE_NAME` exists."""
        is_truncated = (Path(self.directory) / DISCONNECT_FILE_NAME).exists()
        output.write(source.read(2 if is_truncated else -1))


@contextmanager
def serve_directory(directory: Path) -> Iterator[FileServer]:
    """Creates `directory`, and serves it on a free loopback port within the context."""
    directory.mkdir()
    handler = functools.partial(RequestHandler, directory=directory)
    with (
        pytest.MonkeyPatch.context() as patch,
        http.server.HTTPServer((LOOPBACK_HOST, 0), handler) as server,
    ):
        patch.setenv("no_proxy", LOOPBACK_HOST)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        try:
            yield FileServer(directory, f"http://{LOOPBACK_HOST}:{server.server_port}/")
        finally:
            server.shutdown()
