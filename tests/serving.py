"""A real server on loopback, and clients that take their time."""

import re
import socket
import subprocess
from contextlib import contextmanager

import httpx
from processes import python_running


@contextmanager
def serving(folder, *options, start=("-m", "capstext")):
    arguments = *start, "serve", folder, "--port", 0, *options
    with python_running(*arguments, stderr=subprocess.PIPE, text=True) as process:
        address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            client.process = process
            client.get("/health").raise_for_status()
            yield client


@contextmanager
def half_sent(client):
    """A request whose last byte is held back; calling the result sends it and gives the answer."""
    body = b'{"texts": ["soup"]}'
    head = "POST /predict HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    head += f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as connection:
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(100)  # so the server is now reading it
        connection.sendall(body[:-1])

        def finish():
            connection.sendall(body[-1:])
            return b"".join(iter(lambda: connection.recv(4096), b""))

        yield finish


def is_closed(client):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", client.base_url.port))
