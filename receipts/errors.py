"""Bad input to the receipts package."""


class ReceiptError(Exception):
    """Input that cannot be used. The message is one sentence with the remedy."""


class LimitError(ReceiptError):
    """Input that is past one of the stated limits."""
