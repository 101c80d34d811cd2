import pytest
import redis
from kombu.exceptions import OperationalError

from earwitness.queues import create_celery
from tests import servers


def test_another_programs_celery_settings_and_queues_are_left_alone(monkeypatch):
    with servers.running(servers.Redis) as server:
        monkeypatch.setenv("CELERY_BROKER_URL", server.url.removesuffix("/0") + "/1")
        create_celery(server.url).send_task("earwitness.training", (1,), queue="train")
        keys = redis.Redis.from_url(server.url).keys()
    assert b"earwitness:train" in keys and all(key.startswith(b"earwitness:") for key in keys)


@pytest.fixture(scope="module")
def secure():
    with servers.running(servers.Redis, tls=True) as server:
        yield server


def send(url):
    celery = create_celery(url)
    with celery.connection_for_write() as connection:  # kombu's pool would hand out an earlier URL's
        celery.send_task("earwitness.training", (1,), queue="train", connection=connection)


def test_rediss_checks_the_certificate_and_its_host_name(secure, monkeypatch):
    by_number = secure.url.replace("localhost", "127.0.0.1")
    own_authority = f"?ssl_ca_certs={secure.certificate}"
    for url in (secure.url, f"{secure.url}?ssl_check_hostname=true", by_number + own_authority):
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            send(url)
    send(secure.url + own_authority)
    send(f"{secure.url}?ssl_cert_reqs=none")

    monkeypatch.setenv("SSL_CERT_FILE", secure.certificate)  # as if the system trusted it
    send(secure.url)
    with pytest.raises(OperationalError, match="mismatch"):
        send(by_number)
    assert redis.Redis.from_url(secure.url).llen("earwitness:train") == 3
