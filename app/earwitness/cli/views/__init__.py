"""How results look on a terminal. Each view takes the replies that `--json` would print."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]  # a job's result
