"""Several processes that write one store."""

import collections
import concurrent.futures
import http.client
import multiprocessing
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import winnow

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
INHERITED = []


def text_of(number):
    return " ".join(f"word{number}x{place}" for place in range(30))


def add_all(given=None):
    db, urls, texts, frontier = given or INHERITED
    os.chdir("/")
    told = [f"/{number}" for number in range(300) if urls.add(f"/{number}")]
    told += [f"text {number}" for number in range(20) if texts.add(text_of(number), "id") is None]
    told += [f"task {number}" for number in range(50) if frontier.push(str(number))]
    db.increment("calls")
    return told


@pytest.mark.parametrize("method", ["inherited", "fork", "spawn"])
def test_each_item_is_new_to_one_worker_of_a_pool(method):
    with (
        winnow.open("store", shared=True) as db,
        winnow.Frontier("store", "crawl", shared=True) as frontier,
    ):
        INHERITED[:] = [db, db.set("urls"), db.near_set("texts"), frontier]
        given = None if method == "inherited" else INHERITED
        with multiprocessing.get_context(method if given else "fork").Pool(3) as pool:
            told = collections.Counter(
                item for items in pool.map(add_all, [given] * 6, 1) for item in items
            )
        assert len(told) == 370 and set(told.values()) == {1}
        assert (db["calls"], len(INHERITED[1]), frontier.counts().queued) == (b"6", 300, 50)
    INHERITED.clear()


def test_a_killed_workers_claim_and_lease_end():
    with winnow.open("store", shared=True) as db:
        urls, frontier = db.set("urls"), db.frontier("crawl")
        frontier.push("/")
        ready = multiprocessing.get_context("fork").Event()

        def work():
            with urls.claim() as claim:
                claim.add("/a")
                frontier.pop()
                ready.set()
                time.sleep(600)

        worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
        worker.start()
        assert ready.wait(60)
        assert (urls.add("/a"), frontier.pop()) == (False, None)
        worker.kill()
        worker.join()
        assert urls.add("/a")
        assert frontier.pop().attempt == 2


def test_a_writer_that_does_not_share_is_told_of_the_option():
    with winnow.open("store", shared=True), pytest.raises(winnow.LockedError, match="`shared`"):
        winnow.open("store")


def test_a_copy_does_not_make_a_store_that_has_been_removed():
    with winnow.SeenSet("store", shared=True) as seen:
        pickled = pickle.dumps(seen)
    shutil.rmtree("store")
    with pytest.raises(winnow.NotFoundError):
        pickle.loads(pickled).add("/a")


def workers_of(server):
    return Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()


@pytest.mark.skipif(
    "WINNOW_SANITIZED" in os.environ, reason="the server's workers start too slowly"
)
@pytest.mark.parametrize("preload", [["--preload"], []])
def test_the_username_check_goes_on_when_gunicorn_loses_a_worker(preload):
    pytest.importorskip("gunicorn")
    listener = socket.create_server(("127.0.0.1", 0))
    command = [
        sys.executable,
        "-m",
        "gunicorn",
        "--workers=4",
        *preload,
        f"--pythonpath={EXAMPLES}",
    ]
    command += [f"--bind=fd://{listener.fileno()}", "usernames:application"]
    server = subprocess.Popen(command, pass_fds=[listener.fileno()])

    def ask(method, name):
        connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
        try:
            connection.request(method, f"/{name}")
            return connection.getresponse().read().decode()
        except (ConnectionError, http.client.IncompleteRead):
            return "no answer"
        finally:
            connection.close()

    def claim(request):
        if request == 600:
            assert len(workers_of(server)) == 4
            os.kill(int(workers_of(server)[0]), signal.SIGKILL)
        name = f"user{request // 4}"
        return name, ask("PUT", name.upper() if request % 2 else name)

    try:
        assert ask("GET", "user0") == "free"
        while len(workers_of(server)) < 4:
            time.sleep(0.01)
        with concurrent.futures.ThreadPoolExecutor(8) as clients:
            answers = list(clients.map(claim, range(1200)))
        counts = collections.Counter(answer for _, answer in answers)
        winners = {name for name, answer in answers if answer == "claimed"}
        # The request that the worker died in may have claimed its name.
        assert counts["no answer"] <= 1 and counts.keys() <= {"claimed", "taken", "no answer"}
        assert counts["claimed"] == len(winners) >= 300 - counts["no answer"]
        assert {ask("GET", f"user{number}") for number in range(300)} == {"taken"}
    finally:
        server.terminate()
        server.wait()
        listener.close()
    with winnow.SeenSet("usernames") as names:
        assert len(names) == 300
