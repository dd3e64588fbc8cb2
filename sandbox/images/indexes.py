"""How a build reaches packages: the operator's indexes, proxies and certificates. These may hold credentials."""

import netrc
import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from sandbox.images.configuration import npm_settings, pip_settings, uv_indexes

# Where a build finds `Indexes.files`.
SETTINGS = "/settings"
BUNDLE = "ca-bundle.crt"
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")
_NPM_KEY = re.compile(r"(@[\w.-]+:)?registry|//\S+:(_authToken|_auth|username|_password)|(https-|no)?proxy|strict-ssl")
_INDEX = re.compile(r"(?:(?P<name>[\w.-]*)=)?(?P<scheme>https?://)(?P<login>[^/]*@)?(?P<rest>(?P<host>[^/:]+)\S*)")
_SHORTEST_SECRET = 16
_LOOPBACK = re.compile(r"[/@](localhost|127\.[\d.]+|\[::1])(?![\w.-])")


@dataclass(frozen=True, repr=False)
class Indexes:
    certificates: bytes = b""
    proxies: dict[str, str] = field(default_factory=dict)
    python: dict[str, str] = field(default_factory=dict)
    npm: dict[str, str] = field(default_factory=dict)

    def variables(self, language: str) -> dict[str, str]:
        trusting = dict.fromkeys((*_BUNDLE_VARIABLES, "PIP_CERT"), f"{SETTINGS}/{BUNDLE}") if self.certificates else {}
        if language == "python":
            return self.proxies | trusting | self.python
        corepack = {"COREPACK_NPM_REGISTRY": self.npm["registry"].rstrip("/")} if "registry" in self.npm else {}
        return self.proxies | trusting | corepack | {"NPM_CONFIG_USERCONFIG": f"{SETTINGS}/npmrc"}

    def files(self, language: str) -> dict[str, bytes]:
        npmrc = "".join(f"{key}={value}\n" for key, value in self.npm.items() if language != "python")
        return {"npmrc": os.fsencode(npmrc)} | ({BUNDLE: self.certificates} if self.certificates else {})

    @property
    def secrets(self) -> list[str]:
        """The tokens and passwords, except those so short that a package might hold one by chance."""
        tokens = [value for key, value in self.npm.items() if key.endswith(("_authToken", "_auth", "_password"))]
        passwords = re.findall(r"://[^/\s:]*:([^/\s]+)@", " ".join(self._values))
        return [secret for secret in (*tokens, *passwords) if len(secret) >= _SHORTEST_SECRET]

    @property
    def _values(self) -> tuple[str, ...]:
        return (*self.proxies.values(), *self.python.values(), *self.npm.values())

    @property
    def on_loopback(self) -> bool:
        """Whether one of them is out of reach from a bridge network."""
        return any(map(_LOOPBACK.search, self._values))


def read_indexes(bundle: bytes = b"") -> Indexes:
    """`bundle` is trusted besides what this machine and its package managers trust."""
    pip, npm = pip_settings(), npm_settings()
    files = (ssl.get_default_verify_paths().cafile, pip.get("cert"), npm.get("cafile"))
    for file in dict.fromkeys((*files, *map(os.environ.get, _BUNDLE_VARIABLES))):
        with suppress(OSError):
            bundle += Path(file).read_bytes() if file else b""
    proxies = {
        spelling: value
        for name in ("http_proxy", "https_proxy", "no_proxy")
        if (value := os.environ.get(name) or os.environ.get(name.upper()))
        for spelling in (name, name.upper())
    }
    kept = {key: value for key, value in npm.items() if _NPM_KEY.fullmatch(key)}
    return Indexes(certificates_in(bundle), proxies, _python_variables(pip), kept)


def certificates_in(bundle: bytes) -> bytes:
    """And nothing else, since a key may be kept in the same file."""
    return b"".join(certificate + b"\n" for certificate in dict.fromkeys(_CERTIFICATE.findall(bundle)))


def _python_variables(pip: dict[str, str]) -> dict[str, str]:
    """pip fetches uv, and uv all the rest, so both are told the same."""
    default, further = uv_indexes()
    first = _urls([default or pip.get("index-url", "")])
    others = _urls([*further, *pip.get("extra-index-url", "").split()])
    insecure = " ".join(f"{os.environ.get('UV_INSECURE_HOST', '')} {pip.get('trusted-host', '')}".split())
    values = {
        ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"): first,
        ("PIP_EXTRA_INDEX_URL", "UV_INDEX"): others,
        ("PIP_TRUSTED_HOST", "UV_INSECURE_HOST"): insecure,
        ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"): pip.get("proxy"),
    }
    return {name: value for names, value in values.items() if value for name in names}


def _urls(indexes: list[str]) -> str:
    """Folders of this machine are left out: the engine may be on another."""
    found = filter(None, (_INDEX.fullmatch(str(index)) for index in indexes))
    return " ".join(index["scheme"] + (index["login"] or _login(index)) + index["rest"] for index in found)


def _login(index: re.Match[str]) -> str:
    """Only this index's own, and not the whole of `.netrc`."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index["name"] or "").upper()
    user, password = os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", "")
    if not password:
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            user, _, password = netrc.netrc(os.environ.get("NETRC")).hosts.get(index["host"], ("", "", ""))
    return f"{quote(user, safe='')}:{quote(password, safe='')}@" if password else ""
