"""Logs as JSON lines on standard error, each with the id of its request or job."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

context: ContextVar[dict[str, Any] | None] = ContextVar("log_context", default=None)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="replace").decode(),
            **(context.get() or {}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info).encode(errors="replace").decode()
        return orjson.dumps(entry).decode()


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.ERROR if level == "error" else logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("earwitness", "earwitness_worker"):
        logging.getLogger(package).setLevel(level.upper())
