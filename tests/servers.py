"""Real servers for the tests, each on a free loopback port and in a folder of its own."""

import os
import re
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
    def __init__(self, folder, port=None, initdb="-U postgres -A trust"):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        program = shutil.which("pg_ctl") or (debian and debian[-1]) or missing("PostgreSQL is not installed")
        self.port, self._folder = port or free_port(), folder
        self._command = [str(program), "-D", f"{folder}/data", "-s"]
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._control("initdb", "-o", f"{initdb} -E UTF8 --no-locale --no-sync")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        self._control("start", "-w", "-l", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._control("stop", "-m", "immediate")

    def new_database(self, folder=None):
        """With a folder, the tables are kept there."""
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(server, autocommit=True) as connection:
            if folder:
                folder.mkdir()
                shutil.chown(folder, self._user)
                connection.execute(f"CREATE TABLESPACE {name} LOCATION '{folder}'")
            connection.execute(f"CREATE DATABASE {name} TABLESPACE {name if folder else 'pg_default'}")
        return f"{server}/{name}"

    def _control(self, *arguments):
        subprocess.run([*self._command, *arguments], check=True, user=self._user, cwd=self._folder)


def certify(folder):
    """Write a key, and a certificate for `localhost` that is its own authority. Returns both paths."""
    key, certificate = f"{folder}/key.pem", f"{folder}/certificate.pem"
    command = [shutil.which("openssl") or missing("OpenSSL is not installed"), "req", "-x509", "-nodes"]
    command += ["-newkey", "rsa:2048", "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return key, certificate


class Redis:
    def __init__(self, folder, port=None, arguments=("--save", ""), tls=False):
        self._command = [shutil.which("redis-server") or missing("Redis is not installed"), *arguments]
        self.port, self._folder = port or free_port(), folder
        self.url = f"rediss://localhost:{self.port}/0" if tls else f"redis://127.0.0.1:{self.port}/0"
        self._command += ["--bind", "127.0.0.1", "--port", "0" if tls else str(self.port)]
        if tls:
            key, self.certificate = certify(folder)
            self._command += ["--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._command += ["--tls-key-file", key, "--tls-cert-file", self.certificate]

    def start(self):
        self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_until(lambda: listens(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()


class Nginx:
    """Serves one `server` block that listens on 443, moved to a free port and given a certificate."""

    def __init__(self, folder, block):
        search = f"{os.environ['PATH']}:/usr/sbin"
        self._program = shutil.which("nginx", path=search) or missing("nginx is not installed")
        self.port, self._folder = free_port(), folder
        self.url, (key, self.certificate) = f"https://localhost:{self.port}", certify(folder)
        block = block.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        block = re.sub(r"ssl_certificate \S+;", f"ssl_certificate {self.certificate};", block)
        block = re.sub(r"ssl_certificate_key \S+;", f"ssl_certificate_key {key};", block)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        places = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        Path(folder, "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
            f"http {{ access_log {folder}/access.log; {places}\n{block}}}"
        )

    def start(self):
        command = [self._program, "-c", f"{self._folder}/nginx.conf", "-e", f"{self._folder}/error.log"]
        self._process = subprocess.Popen(command)
        wait_until(lambda: listens(self.port) or self._process.poll())
        assert self._process.poll() is None, "nginx refused its settings"

    def stop(self):
        self._process.kill()
        self._process.wait()


class SeaweedFs:
    """An S3 server. `variables` are what a client needs, so that it seeks no credentials elsewhere."""

    def __init__(self, folder):
        self._program = shutil.which("weed") or missing("SeaweedFS is not installed")
        self.port, self._folder = free_port(), folder
        self.variables = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex,
            "AWS_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }

    def start(self):
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        ports |= {"s3.port": self.port, "s3.port.iceberg": 0}
        command = [self._program, "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, cwd=self._folder, env=os.environ | self.variables, **quiet)
        wait_until(lambda: listens(self.port))
        shell = [
            self._program,
            "shell",
            f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}",
        ]
        subprocess.run(shell, input=b"s3.bucket.create -name earwitness\n", check=True, timeout=60, **quiet)

    def stop(self):
        self._process.kill()
        self._process.wait()


@contextmanager
def running(kind, **options):
    with tempfile.TemporaryDirectory() as folder:
        server = kind(folder, **options)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def environment(**settings):
    """Return this process's environment, with these settings in place of the user's own."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("EARWITNESS_")}
    return inherited | {f"EARWITNESS_{name.upper()}": str(value) for name, value in settings.items()}


EARWITNESS = Path(sys.executable).with_name("earwitness")


@contextmanager
def started(command, variables, log=None):
    """Run `earwitness serve` or `worker`. The process's `banner` is the line that it printed when ready."""
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            process.banner = process.stdout.readline().strip()
            assert process.banner, "it ended at once"
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(30)


def earwitness(*arguments, log=None, **settings):
    variables = environment(**{"log_level": "warning", **settings})
    return started([EARWITNESS, *map(str, arguments)], variables, log)
