"""The server with a model so slow that a large request would outlast the test."""

import json
import re
import signal
import socket
from contextlib import ExitStack, contextmanager

import pytest
from processes import wait_for
from serving import half_sent, is_closed, serving

# The encoder takes 2 ms more for each piece, as a real one would.
SLOWED = """
import time
from capstext.cli.app import main
from capstext.scoring.encoder_session import EncoderSession
from capstext.server import run

states = EncoderSession.states
EncoderSession.states = lambda *given: time.sleep(0.002 * given[-1].size) or states(*given)
run._FINISHING_SECONDS = 1
main()
"""
LARGE_REQUESTS = {
    "many texts": ("/predict", ["a " * 490] * 1000),
    "one long text": ("/predict", ["a " * 490_000]),
    "an explanation": ("/explain", ["a " * 49_000]),
}
SMALL = {"texts": ["soup"]}
PATIENCE = 30  # seconds; each of the large requests takes over a minute


@pytest.fixture(scope="module")
def folder(few_shot_classifier, tmp_path_factory):
    few_shot_classifier.save(folder := tmp_path_factory.mktemp("few-shot"))
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, "--max-requests", 4, start=("-c", SLOWED)) as client:
        client.timeout = PATIENCE
        yield client


@contextmanager
def sent(client, route, texts):
    """A connection whose request the server has admitted."""
    body = json.dumps({"texts": texts}).encode()
    head = f"POST {route} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    head += f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), PATIENCE) as connection:
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(100)
        connection.sendall(body)
        yield connection


def counted(client, status):
    pattern = rf'requests_total{{route="/(?:predict|explain)",status="{status}"}} (\S+)'
    return sum(map(float, re.findall(pattern, client.get("/metrics").text)))


@pytest.mark.parametrize("kind", LARGE_REQUESTS)
def test_a_large_request_holds_up_no_small_one_and_ends_when_its_client_leaves(server, kind):
    route, texts = LARGE_REQUESTS[kind]
    answered, left = counted(server, 200), counted(server, 499)
    with sent(server, route, texts):
        for _ in range(3):
            server.post(route, json=SMALL).raise_for_status()
    wait_for(lambda: counted(server, 499) == left + 1)
    assert counted(server, 200) == answered + 3
    # This is as large, and so would queue behind the other, but has few words to read.
    spaces = " " * sum(map(len, texts))
    server.post(route, json={"texts": [spaces]}).raise_for_status()


def test_abandoned_requests_give_up_their_places(server):
    answered, left = counted(server, 200), counted(server, 499)
    for number in range(1, 7):
        with sent(server, "/predict", ["a " * 400] * 100):
            pass
        wait_for(lambda: counted(server, 499) == left + number)  # noqa: B023
    with half_sent(server):
        pass
    wait_for(lambda: counted(server, 499) == left + 7)
    assert counted(server, 200) == answered
    server.post("/predict", json=SMALL).raise_for_status()


@pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGINT, signal.SIGINT]])
def test_a_busy_server_stops_on_time_and_tells_its_clients(folder, signals):
    with serving(folder, start=("-c", SLOWED)) as client, ExitStack() as stack:
        requests = [*LARGE_REQUESTS.values()] * 2
        connections = [stack.enter_context(sent(client, *request)) for request in requests]
        stack.enter_context(half_sent(client))
        for each in signals:
            client.process.send_signal(each)
            wait_for(lambda: is_closed(client))
        assert client.process.wait(PATIENCE) == 0
        assert len(log := client.process.stderr.readlines()) <= 1, log
        assert [each.recv(12) for each in connections] == [b"HTTP/1.1 503"] * len(connections)
