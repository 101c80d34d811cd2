"""The service on a real loopback port. It runs in this process, which spares each module torch's import."""

import socket
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import uvicorn

from tests.service import in_process
from tests.sounds import simulate, sound


@contextmanager
def listening(data_dir, **settings):
    """Yield the `url`, the `api`, the `backend`, and the `requests` so far as (method, path) pairs."""
    with in_process(data_dir=data_dir, **settings) as api, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        requests = []

        async def recording(scope, receive, send):
            requests.append((scope["method"], scope["path"]))
            await api.http.app(scope, receive, send)

        server = uvicorn.Server(uvicorn.Config(recording, lifespan="off", ws="none", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            yield SimpleNamespace(url=url, api=api, backend=api.backend, requests=requests)
        finally:
            server.should_exit = True
            thread.join()


def write_campaign(folder, clips=40):
    """Write votes.csv, gold.csv and audio/ for a simulated campaign, and return the truth."""
    truth, answers = simulate(clips)
    votes = [f"{clip},{annotator},{'|'.join(tags)}" for clip, annotator, tags in answers]
    (folder / "votes.csv").write_text("\n".join(["clip,annotator,tags", *votes]))
    gold = [f"{clip},{'|'.join(tags)}" for clip, tags in list(truth.items())[:10]]
    (folder / "gold.csv").write_text("\n".join(["clip,tags", *gold]))
    (folder / "audio").mkdir()
    for seed, (clip, tags) in enumerate(truth.items()):
        (folder / "audio" / clip).write_bytes(sound(tags, 0.25, seed))
    return truth
