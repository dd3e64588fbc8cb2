"""What the probes of one review run on. It is made once, however many they are."""

from collections.abc import Mapping

from sandbox.backends.interface import Backend
from sandbox.environment import Environment
from sandbox.probe import Probe
from sandbox.proof import Place, Reproduction, reproduce
from worker.model.finding import Finding
from worker.pipeline.bases import Bases
from worker.pipeline.environment import Environments
from worker.sources.checkout import Checkout, Snapshot


class Scene:
    def __init__(self, checkout: Checkout, images: Mapping[str, str]) -> None:
        self._tree = Snapshot(checkout.head)
        self._bases = Bases(checkout.head, checkout.diff) if checkout.diff else None
        self._environments = Environments(images, checkout)

    def reproduce(
        self,
        backend: Backend,
        place: Place,
        probe: Probe,
        suggestion: str | None,
        environment: Environment | None = None,
    ) -> Reproduction:
        """Raises `SourceError`."""
        environment = environment or self._environments.choose(place.path, probe.language)
        base = self._bases.of(place) if self._bases else None
        return reproduce(backend, self._tree, place, probe, environment, suggestion=suggestion, base=base)

    def search(self, backend: Backend, place: Place, probe: Probe, finding: Finding, seconds: float) -> Reproduction:
        """Raises `SourceError`."""
        from sandbox.search import search

        environment = self._environments.choose(place.path, probe.language)
        base, text = self._bases.of(place) if self._bases else None, f"{finding.title or ''}\n\n{finding.body or ''}"
        return search(
            backend,
            self._tree,
            place,
            probe,
            environment,
            seconds=seconds,
            text=text,
            suggestion=finding.suggestion,
            base=base,
        )
