"""Add the queue of installs."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.execute("INSERT INTO turns (queue, repository_id) VALUES ('installs', 0) ON CONFLICT DO NOTHING")
