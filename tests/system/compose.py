"""docker-compose.yml's own commands and settings, run as plain processes where there is no Docker engine."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import httpx2
import psycopg

from tests import servers
from tests.service import Api
from tests.support import missing

ROOT = Path(__file__).resolve().parents[2]


@cache
def services():
    program = shutil.which("docker-compose") or missing("docker-compose is not installed")
    command = [program, "--profile", "gpu", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=servers.environment()))["services"]


class Host:
    """Stands in for the volumes and the network. Each service has a data folder of its own."""

    def __init__(self, folder, variables):
        self.folder, self._variables = folder, variables
        self.places = {"/secrets": f"{folder}/secrets", "8000": str(servers.free_port())}

    def command(self, service, words=None):
        return [self._moved(service, word) for word in words or services()[service]["command"]]

    def environment(self, service):
        given = services()[service].get("environment", {})
        own = self._variables | {name: self._moved(service, value) for name, value in given.items()}
        path = os.pathsep.join([str(servers.EARWITNESS.parent), str(ROOT / "docker"), os.environ["PATH"]])
        return servers.environment() | own | {"PATH": path}

    def run(self, service, words=None):
        return subprocess.check_output(self.command(service, words), env=self.environment(service), text=True)

    def is_healthy(self, service):
        return self.run(service, services()[service]["healthcheck"]["test"][1:]) is not None

    def _moved(self, service, text):
        data = self.folder / service
        data.mkdir(exist_ok=True)
        for inside, outside in {"/data": str(data), **self.places}.items():
            text = text.replace(inside, outside)
        return text


@contextmanager
def up(**variables):
    """Yield the API, with the first key, and its `host`. The variables stand for the file .env."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)  # PostgreSQL has a user of its own
        host, ports = Host(folder, variables), {"postgres": servers.free_port(), "redis": servers.free_port()}
        host.places |= {
            "postgres:5432": f"127.0.0.1:{ports['postgres']}",
            "redis:6379": f"127.0.0.1:{ports['redis']}",
        }
        host.run("secrets")

        given = host.environment("postgres")
        user, password_file = given["POSTGRES_USER"], given["POSTGRES_PASSWORD_FILE"]
        initdb = f"-U {user} --pwfile {password_file} -A scram-sha-256"
        stack.enter_context(servers.running(servers.Postgres, port=ports["postgres"], initdb=initdb))
        login = {
            "host": "127.0.0.1",
            "port": ports["postgres"],
            "user": user,
            "password": Path(password_file).read_text(),
        }
        with psycopg.connect(dbname="postgres", autocommit=True, **login) as connection:
            connection.execute(f"CREATE DATABASE {user}")  # as the image does
        stack.enter_context(
            servers.running(servers.Redis, port=ports["redis"], arguments=host.command("redis")[1:])
        )

        host.greeting = host.run("first-key")
        for service in ("worker", "api"):
            stack.enter_context(servers.started(host.command(service), host.environment(service)))
        key = {"authorization": f"Bearer {(folder / 'first-key/first-key').read_text().strip()}"}
        address = f"http://127.0.0.1:{host.places['8000']}"
        api = Api(stack.enter_context(httpx2.Client(base_url=address, headers=key, timeout=300)))
        api.host = host
        yield api
