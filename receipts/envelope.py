"""The DSSE envelope: seal a statement in one, and open one whose signer is trusted."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import FormatError, VerificationError

from receipts import limits, results, sarif, statement
from receipts.errors import LimitError, ReceiptError
from receipts.fields import mapping, printable, sequence, text
from receipts.keys import PrivateKey, PublicKey
from receipts.receipt import Receipt, Refused

__all__ = ["Receipt", "Refused", "open_receipt", "seal"]

_SUBJECT = "The receipt"
_REMEDY = "use the file that `prooftier sign` wrote, unchanged"


def seal(payload: bytes, key: PrivateKey) -> bytes:
    envelope = Envelope(payload, statement.PAYLOAD_TYPE, {})
    envelope.sign(key.signer)
    sealed = json.dumps(envelope.to_dict()).encode() + b"\n"
    limits.check_size(len(sealed), limits.RECEIPT_BYTES, _SUBJECT)
    return sealed


def open_receipt(data: bytes, trusted: Callable[[str], Sequence[PublicKey]]) -> Receipt | Refused:
    """Open a receipt if one of `trusted(repository)` signed it, where `repository` is the one that it names."""
    claimed = _claimed(data)
    if isinstance(claimed, Refused):
        return claimed
    envelope, document, repository = claimed
    signer = _signer(envelope, trusted(repository), repository)
    if isinstance(signer, Refused):
        return signer
    return _unpack(document, hashlib.sha256(envelope.payload).hexdigest(), signer, repository)


def _claimed(data: bytes) -> tuple[Envelope, dict[str, Any], str] | Refused:
    """Read as little as it takes to know whose keys to try. Nothing here is authenticated yet."""
    try:
        limits.check_size(len(data), limits.RECEIPT_BYTES, _SUBJECT)
        outer = mapping(limits.load_json(data, _SUBJECT))
        if "runs" in outer and "payload" not in outer:
            return Refused("unsigned", "This is unsigned SARIF, which earns nothing; sign it with `prooftier sign`.")
        envelope = _envelope(outer)
        document = mapping(limits.load_json(envelope.payload, _SUBJECT))
    except LimitError as error:
        return Refused("too_large", str(error))
    except (AttributeError, FormatError, KeyError, TypeError, ValueError):
        return _malformed("it is not a DSSE envelope around JSON" if data else "it is empty")
    predicate_type = text(document.get("predicateType"))
    in_toto = (envelope.payload_type, document.get("_type")) == (statement.PAYLOAD_TYPE, statement.STATEMENT_TYPE)
    if not in_toto or not predicate_type.startswith(statement.PREDICATE_FAMILY):
        return _malformed("it attests something other than a scan")
    if predicate_type != statement.PREDICATE_TYPE:
        version = printable(predicate_type.removeprefix(statement.PREDICATE_FAMILY), 20)
        return Refused("unknown_format", f"This release cannot read receipts of format {version}; upgrade prooftier.")
    repository = text(mapping(document.get("predicate")).get("repository"))
    if not statement.is_repository_name(repository):
        return _malformed("it names no repository")
    return envelope, document, repository


def _envelope(outer: dict[str, Any]) -> Envelope:
    signatures = sequence(outer["signatures"])
    if len(signatures) > limits.SIGNATURES:
        raise LimitError(f"{_SUBJECT} has more than {limits.SIGNATURES} signatures; {_REMEDY}.")
    # DSSE makes `keyid` optional and securesystemslib does not, so another tool's signature must not spoil ours.
    named = [signature for signature in signatures if text(mapping(signature).get("keyid"))]
    return Envelope.from_dict(outer | {"signatures": named})


def _signer(envelope: Envelope, keys: Sequence[PublicKey], repository: str) -> str | Refused:
    """The id of the trusted key whose signature holds. The envelope's key ids only choose which keys to try."""
    if candidates := [key.verifier for key in keys if key.id in envelope.signatures]:
        try:
            return next(iter(envelope.verify(list(candidates), threshold=1)))
        except VerificationError:
            reason = f"The signature does not hold, so the receipt was changed after signing; {_REMEDY}."
    elif envelope.signatures:
        key_id = printable(next(iter(envelope.signatures))[:12])
        reason = f"Key {key_id} is not trusted for {repository}; the operator can add its public key with `--trust`."
    else:
        reason = f"The receipt has no signature by a named key; {_REMEDY}."
    return Refused("untrusted_signer", reason, repository)


def _unpack(document: dict[str, Any], digest: str, signer: str, repository: str) -> Receipt | Refused:
    try:
        with limits.collector_paused():
            signed = statement.read(document)
            scan = sarif.read(signed.sarif.unpack())
            arranged = results.arrange(scan, signed.files)
    except LimitError as error:
        return Refused("too_large", str(error), repository)
    except ReceiptError as error:
        return Refused("malformed", str(error), repository)
    except ValueError as error:
        return replace(_malformed(str(error)), repository=repository)
    return Receipt(digest, signer, repository, signed.commit, signed.parents, tuple(scan.tools), scan.results, arranged)


def _malformed(fault: str) -> Refused:
    return Refused("malformed", f"This is not a valid receipt, for {fault}; {_REMEDY}.")
