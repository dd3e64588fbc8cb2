"""Add a review's roster of specialists, and the challenger's queue."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("reviews", sa.Column("roster", sa.JSON(none_as_null=True)))
    op.execute("INSERT INTO turns (queue, repository_id) VALUES ('challenges', 0) ON CONFLICT DO NOTHING")
