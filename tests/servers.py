"""Real servers for the tests, each on a free loopback port and in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support import missing


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return outcome


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        program = shutil.which("pg_ctl") or (debian and debian[-1]) or missing("PostgreSQL is not installed")
        self.port, self._folder = free_port(), folder
        self._command = [str(program), "-D", f"{folder}/data", "-s"]
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._control("initdb", "-o", "-U postgres -A trust -E UTF8 --no-locale --no-sync")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        self._control("start", "-w", "-l", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._control("stop", "-m", "immediate")

    def new_database(self):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments):
        subprocess.run([*self._command, *arguments], check=True, user=self._user, cwd=self._folder)


class Redis:
    def __init__(self, folder):
        self._program = shutil.which("redis-server") or missing("Redis is not installed")
        self.port, self._folder = free_port(), folder
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self._program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_until(lambda: listens(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def running(kind):
    with tempfile.TemporaryDirectory() as folder:
        server = kind(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def environment(**settings):
    """Return this process's environment, with these settings in place of the user's own."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("EARWITNESS_")}
    return inherited | {f"EARWITNESS_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def earwitness(*arguments, **settings):
    """Run `earwitness serve` or `worker`. The process's `banner` is the line that it printed when ready."""
    command = [Path(sys.executable).with_name("earwitness"), *map(str, arguments)]
    with subprocess.Popen(command, env=environment(**settings), stdout=subprocess.PIPE, text=True) as process:
        try:
            process.banner = process.stdout.readline().strip()
            assert process.banner, "it ended at once"
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(30)
