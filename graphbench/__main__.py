"""`python -m graphbench`."""

from graphbench.cli import main

if __name__ == "__main__":
    main(prog_name="graphbench")
