"""Alembic runs this inside the transaction that `Ledger.migrate` opened, so a migration is all or nothing."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
