"""Add the queue of searches."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("INSERT INTO turns (queue, repository_id) VALUES ('searches', 0) ON CONFLICT DO NOTHING")
