"""Start `coursekit lab` in the current directory, and fetch the first lesson through it."""

import re
import socket
import subprocess
import sys
import time
from threading import Thread
from urllib.request import urlopen


def is_listening(address: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0


command = [sys.executable, "-m", "coursekit", "lab", "--no-browser"]
server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
try:
    assert server.stderr is not None
    matches = (re.search(r"(http://127\.0\.0\.1:\d+)/\S*(token=\w+)", x) for x in server.stderr)
    address, token = next(match for match in matches if match).groups()
    Thread(target=server.stderr.read, daemon=True).start()  # A full pipe would block the server.
    while not is_listening(address):  # Jupyter prints its address a moment before it listens.
        assert server.poll() is None
        time.sleep(0.2)
    with urlopen(f"{address}/api/contents/00_start_here.ipynb?{token}", timeout=120) as reply:
        assert b"Replace this line with your code" in reply.read()
    print("JupyterLab serves the student's notebooks.")
finally:
    server.terminate()
    server.wait(60)
