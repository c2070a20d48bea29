"""Tests for the extraction of downloaded archives."""

import pytest

from tcnjax import DataError
from tcnjax.datasets.archives import fetch_archive_members
from tests.unit.datasets.archive_builders import make_tar, make_zip


def test_only_missing_members_are_extracted(server, tmp_path):
    archive = server.add_archive("a.zip", make_zip({"top/x": b"new", "top/y": b"new", "z": b""}))
    directory = tmp_path / "data"
    directory.mkdir()
    (directory / "x").write_bytes(b"existing")
    paths = fetch_archive_members(directory, archive, ["x", "y"])
    assert [path.read_bytes() for path in paths] == [b"existing", b"new"]
    assert sorted(path.name for path in directory.iterdir()) == ["a.zip", "x", "y"]


@pytest.mark.parametrize("case", ["zip-parent", "tar-parent", "tar-symlink", "tar-absolute"])
def test_extraction_writes_nothing_outside_data_directory(server, tmp_path, case):
    file_name, content = {
        "zip-parent": ("a.zip", make_zip({"../../escaped": b"!"})),
        "tar-parent": ("a.tar", make_tar({"../../escaped": b"!"})),
        "tar-symlink": ("a.tar", make_tar({"x": str(tmp_path), "x/escaped": b"!"})),
        "tar-absolute": ("a.tar", make_tar({str(tmp_path / "escaped"): b"!"})),
    }[case]
    with pytest.raises(DataError, match="cannot extract"):
        fetch_archive_members(tmp_path / "data", server.add_archive(file_name, content), ["x"])
    assert not list(tmp_path.rglob("escaped"))


def test_truncated_archive_is_reported_and_leaves_no_member(server, tmp_path):
    content = make_tar({"x": bytes(range(256)) * 99}, "w:gz")
    archive = server.add_archive("a.tar.gz", content[:200])
    with pytest.raises(DataError, match=r"a\.tar\.gz.*delete it"):
        fetch_archive_members(tmp_path / "data", archive, ["x"])
    assert not (tmp_path / "data/x").exists()
