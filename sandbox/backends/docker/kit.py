"""Python and esbuild for an image that has only Node, copied out of the JavaScript image."""

import hashlib
import tarfile
import tempfile
from collections.abc import Iterator

from docker import APIClient

from sandbox.backends.docker.engine import download, idle_container
from sandbox.tree import Entry

KIT_MOUNT = "/prooftier-kit"
_ROOT = f"{KIT_MOUNT}/repository"
KIT_PROGRAMS = f"{_ROOT}/bin"
# Through its own loader, since the image's C library may be older, or musl.
KIT_PYTHON = (f"{_ROOT}/python/lib/loader", "--library-path", f"{_ROOT}/python/lib", f"{_ROOT}/python/bin/python3")
_IN_THE_IMAGE = "/opt/prooftier/kit"


class Kit:
    def __init__(self, api: APIClient, image: str) -> None:
        self._api, self._image = api, image

    def digest(self) -> str:
        return hashlib.sha256(f"kit {self._image}".encode()).hexdigest()

    def entries(self) -> Iterator[Entry]:
        with tempfile.TemporaryFile() as archive:
            with idle_container(self._api, self._image) as container:
                download(self._api, container, _IN_THE_IMAGE, archive)
            with tarfile.open(fileobj=archive) as tar:
                for member in tar:
                    path = member.name.partition("/")[2]
                    if member.issym():
                        yield Entry("link", path, 0o777, member.linkname.encode())
                    elif content := tar.extractfile(member):
                        yield Entry("file", path, member.mode & 0o755, content.read())
                    elif path:
                        yield Entry("folder", path)
