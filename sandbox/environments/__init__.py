"""Gives a probe the runtime and the packages that its project asks for.

| Module | Job |
|---|---|
| `project`, `versions` | Which manifests serve a file, and which runtime they ask for |
| `installer` | Finds an environment's layers in the store, or makes them |
| `conda` | Runtimes and tools from conda-forge |
| `builder` | The sandboxes in which package managers run |
| `indexes`, `configuration` | The user's own indexes, proxies and credentials |
| `python`, `javascript`, `go` | Each language's manifests and package managers |
| `images` | The languages' Docker images, which serve where nothing is installed |

A sandbox that has a network runs no package's code, and one that runs any has no network.
"""
