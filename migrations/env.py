"""Run by Alembic, on the connection and inside the transaction that `earwitness.db.migrate` opened."""

from alembic import context

from earwitness.db.tables import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
