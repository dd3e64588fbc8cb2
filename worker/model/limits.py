"""What one submission may hold. Each witness states its own limits."""

SUBMISSION_BYTES = 64 * 2**20
FINDINGS = 50_000
RELATED_PLACES = 100
ID_LENGTH = 200
PATH_LENGTH = 4096
