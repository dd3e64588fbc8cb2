"""The claim that a name is unused: refuted by a reference that can be to nothing else."""

from itertools import chain

from grounding.claim.imports import references_elsewhere
from grounding.claim.mentions import Mention, is_broken, mentions
from grounding.claim.references import owner_of, references
from grounding.claim.verdict import Doubt, Refutation, Site
from grounding.reasons import shortened
from grounding.syntax.symbols import parts_of

# Each read is weighed against each other declaration.
_MOST_MENTIONS = 300


def refute_unused(written: str, site: Site) -> Refutation | Doubt | None:
    *owners, name = parts_of(written.strip("` ")) or [""]
    found = mentions(site.document, name) if name else []
    target = _declaration(found, site)
    if target is None or not set(owners) <= {*target.symbol, *site.document.path.replace(".", "/").split("/")}:
        return Doubt(f"no single declaration of {shortened(written)} stands at the anchor")
    if not owner_of(target):
        start, end = target.scope.byte_range
        found = [mention for mention in found if start <= mention.at < end]
    if len(found) > _MOST_MENTIONS:
        return Doubt(f"{name} stands in too many places to tell them apart")
    for use in chain(references(target, found, name), references_elsewhere(target, name, site.elsewhere)):
        place = f"line {use.document.line_at(use.at)}"
        place += "" if use.document is site.document else f" of {use.document.path}"
        return Refutation("name_is_used", f"The finding says that `{name}` is unused, but it is used at {place}.")
    return None


def _declaration(found: list[Mention], site: Site) -> Mention | None:
    """The one that the finding means: on the anchor's lines, or else the only one in the file."""
    declared = [m for m in found if m.role == "binds" or (m.role == "writes" and m.owner in (b"self", b"this"))]
    if site.lines is None or not any(mention.at in site.lines for mention in found):
        around = [m for m in declared if site.lines and m.is_parameter and m.scope.start_byte <= site.lines.start]
        around = [m for m in around if site.lines and site.lines.start < m.scope.end_byte]
        here = declared if len(declared) == 1 else around
    else:
        here = [mention for mention in declared if mention.at in site.lines]
    # `self.size = size` declares two things, and the finding could mean either.
    if not here or any((m.scope, m.owner) != (here[0].scope, here[0].owner) for m in here):
        return None
    return None if is_broken(site.document, here[0].lineage) else here[0]
