"""Routes for a process manager. They need no token."""

from fastapi import APIRouter

from worker.api.context import Served
from worker.model.errors import Unfinished

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def ready(service: Served) -> dict[str, str]:
    """The ledger can be written, and the broker answers if one is set."""
    try:
        with service.ledger.write():
            pass
        service.check_broker()
    except Unfinished as error:
        # The full reason names hosts and paths, which a caller with no token has no need of.
        raise Unfinished(error.code, "The service is not ready; run `prooftier doctor` beside it.") from None
    return {"status": "ok"}
