"""How languages are named by findings and by file suffixes."""

# Each language that probes can be written in, and the module of this package that serves it.
RUNNABLE = {
    "python": "python",
    "javascript": "javascript",
    "typescript": "javascript",
    "go": "go",
    "c": "c",
    "c++": "c",
}
COMPILED = ("go", "c", "c++")

_SUFFIXES = {
    "python": ("py", "pyw"),
    "javascript": ("js", "cjs", "mjs", "jsx"),
    "typescript": ("ts", "cts", "mts", "tsx"),
    "go": ("go",),
    "c": ("c", "h"),
    "c++": ("cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx"),
}

LANGUAGE_BY_SUFFIX = {f".{suffix}": name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
LANGUAGE_BY_SPELLING = {
    **{spelling: name for name, suffixes in _SUFFIXES.items() for spelling in (name, *suffixes)},
    "python3": "python",
    "node": "javascript",
    "golang": "go",
}
