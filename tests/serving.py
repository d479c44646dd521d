"""A real `graphrec serve` process on a free loopback port."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def served(*arguments, env=None):
    """A client for the server, with the server as its `process` and its output as `log()`."""
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        command = [sys.executable, "-m", "graphrec", "serve", "--port", "0", *arguments]
        process = subprocess.Popen(command, stdout=log, stderr=log, env=env)
        try:
            while not (found := re.search(r"http://[\d.:]+", Path(log.name).read_text())):
                assert process.poll() is None, Path(log.name).read_text()
                time.sleep(0.02)
            with httpx.Client(base_url=found[0], timeout=60, trust_env=False) as client:
                client.process, client.log = process, Path(log.name).read_text
                yield client
        finally:
            process.terminate()
            process.wait()
        assert "Traceback" not in Path(log.name).read_text(), Path(log.name).read_text()
