"""Builders of in-memory zip and tar archives."""

import io
import tarfile
import zipfile


def make_zip(members):
    """Returns the bytes of a zip archive, given the content of each member by path."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in members.items():
            archive.writestr(path, content)
    return buffer.getvalue()


def make_tar(members, mode="w"):
    """Returns the bytes of a tar archive, given the content of each member by path.

    Content of type `bytes` makes a regular file, and a `str` makes a symbolic link to that path.
    """
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for path, content in members.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
