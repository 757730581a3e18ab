"""The files that a mesh file names: its materials, textures and buffers."""

import codecs
import re
from io import BytesIO
from pathlib import Path, PurePosixPath

import trimesh
from PIL import Image

_NOT_PICTURES = (".mtl", ".bin")
# What may come before a texture's name, as in: map_Kd -s 1 1 1 FILE
_MAP_OPTIONS = re.compile(r"^(\s*-[a-z]+(\s+(-?[\d.]+|on|off)(?=\s))+)+")


class Companions(trimesh.resolvers.Resolver):  # type: ignore[misc]
    """Finds those files for trimesh, and notes in `faults` any that is missing or damaged."""

    def __init__(self, mesh_path: Path) -> None:
        self._folder = mesh_path.parent
        self.faults: list[str] = []

    def get(self, name: str) -> bytes:
        """The contents of the file that the mesh calls `name`."""
        name = _MAP_OPTIONS.sub("", name).strip().strip('"')
        path = self._find(PurePosixPath(name.replace("\\", "/")))
        if path is None:
            self.faults.append(f"{name}, which is missing. Put it beside the mesh.")
            raise FileNotFoundError(name)
        data = path.read_bytes()
        if path.suffix.lower() not in _NOT_PICTURES:
            try:
                Image.open(BytesIO(data)).load()
            except Exception:  # each of Pillow's decoders raises its own
                self.faults.append(f"{name}, which is damaged. Save it again as PNG or JPEG.")
                raise
        return data.removeprefix(codecs.BOM_UTF8)

    def keys(self) -> list[str]:
        return []

    def write(self, name: str, data: bytes) -> None:
        raise PermissionError(name)

    def namespaced(self, namespace: str) -> "Companions":
        return self

    def _find(self, name: PurePosixPath) -> Path | None:
        """Files made on Windows name folders of that machine, so the bare name is tried too."""
        return _file_at(self._folder, name.parts) or _file_at(self._folder, name.parts[-1:])


def _file_at(folder: Path, steps: tuple[str, ...]) -> Path | None:
    path = folder
    for step in steps:
        child = _child(path, step)
        if child is None:
            return None
        path = child
    return path if path.is_file() else None


def _child(folder: Path, name: str) -> Path | None:
    """Files made on Windows get the case of names wrong."""
    if name == "/" or not folder.is_dir():
        return None
    if (folder / name).exists():
        return folder / name
    return next((path for path in folder.iterdir() if path.name.lower() == name.lower()), None)
