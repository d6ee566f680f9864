"""`python -P -m graphbench.scripted`: one request on standard input, events on standard output."""

import sys

from graphbench.scripted.agent import run

if __name__ == "__main__":
    run(sys.stdin.buffer.read(), sys.stdout)
