"""Download the source of a pinned release from the index that pip is configured with, and run none of it.

`pip download` cannot do this: it runs an sdist's setup.py to learn its metadata.
"""

import hashlib
import html
import re
import ssl
import tarfile
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx
from packaging.utils import canonicalize_name
from pip._internal.commands import create_command


class Unavailable(Exception):
    """The index does not give the file that is pinned."""


def fetch(url, certificates):
    try:
        trust = ssl.create_default_context(cafile=certificates)
        return httpx.get(url, verify=trust, follow_redirects=True, timeout=120).raise_for_status()
    except httpx.HTTPStatusError as error:
        # The error's own text has the whole address, which may hold the index's password.
        raise Unavailable(f"the index answered {error.response.status_code} for {urlsplit(url).path}") from None
    except httpx.HTTPError as error:
        raise Unavailable(f"the index cannot be reached: {error}") from None


def download(package, sha256):
    """The name and the bytes of the package's file with this hash."""
    pip, _ = create_command("download").parse_args([])
    page = fetch(f"{pip.index_url.rstrip('/')}/{canonicalize_name(package)}/", pip.cert)
    link = re.search(rf'href="([^"]+)#sha256={sha256}"', page.text)
    if not link:
        raise Unavailable(f"the index lists no file of {package} with the SHA-256 {sha256}")
    url = urljoin(str(page.url), html.unescape(link[1]))
    name, content = Path(urlsplit(url).path).name, fetch(url, pip.cert).content
    if hashlib.sha256(content).hexdigest() != sha256:
        raise Unavailable(f"{name} does not have the SHA-256 {sha256}")
    return name, content


def unpack(archive, folder):
    """Return the root of the source: an sdist has one folder around it, and a wheel has none."""
    if archive.suffix in (".whl", ".zip"):
        with zipfile.ZipFile(archive) as files:
            files.extractall(folder)
    else:
        with tarfile.open(archive) as files:
            # Debian 12's Python 3.11.2 has no `filter`, so what that would refuse is left out here.
            plain = [each for each in files if each.isfile() and (folder / each.name).resolve().is_relative_to(folder)]
            for each in plain:
                (folder / each.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / each.name).write_bytes(files.extractfile(each).read())
    return folder if archive.suffix == ".whl" else next(folder.iterdir())


def source(package, version, sha256, cache):
    """The folder in `cache` that holds the release, unpacked. The hash picks the file: an sdist or a wheel."""
    folder = cache / f"{package}-{version}-{sha256[:12]}"
    if not folder.exists():
        name, content = download(package, sha256)
        cache.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that an interrupted run leaves no half of a release.
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            archive = Path(scratch, name)
            archive.write_bytes(content)
            unpack(archive, Path(scratch, "source").resolve()).rename(folder)
    return folder
