"""Draft the migration for a change to `db/tables/`: `python migrations/new.py "What it does."`"""

import sys

from alembic import command
from alembic.script import ScriptDirectory

from earwitness.db.engine import Database
from earwitness.db.migrate import alembic_config

with Database("sqlite://").engine.begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
