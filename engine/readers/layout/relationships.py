"""The relationships between the members of an .xlsx or .xlsb archive (ECMA-376, part 2)."""

import posixpath
from xml.etree import ElementTree
from zipfile import ZipFile


def find_member(archive: ZipFile, name: str) -> str | None:
    """Return the member that matches `name`, ignoring case and slash direction, or None."""
    members = {member.replace("\\", "/").lower(): member for member in archive.namelist()}
    return members.get(name.lower())


def read_member(archive: ZipFile, name: str) -> bytes:
    """Return the content of the member `name`, or b"" if it is absent."""
    return archive.read(member) if (member := find_member(archive, name)) else b""


def read_relationships(archive: ZipFile, source: str) -> dict[str, str]:
    """Return the members that `source` refers to, by ID and by the last segment of their type."""
    directory, name = posixpath.split(source)
    targets = {}
    if content := read_member(archive, posixpath.join(directory, "_rels", f"{name}.rels")):
        for element in ElementTree.fromstring(content):
            target = posixpath.normpath(posixpath.join(directory, element.get("Target", "")))
            for key in (element.get("Id", ""), posixpath.basename(element.get("Type", ""))):
                targets[key] = target.removeprefix("/")
    return targets
