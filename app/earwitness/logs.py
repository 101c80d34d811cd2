"""Logging, the same in every process."""

import logging


def configure() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("earwitness").setLevel(logging.INFO)
    logging.getLogger("earwitness_worker").setLevel(logging.INFO)
