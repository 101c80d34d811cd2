"""How results look on a terminal. Each view takes what `--json` would print."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]
