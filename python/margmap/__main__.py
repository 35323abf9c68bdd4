"""`python -m margmap`."""

from margmap.cli import main

main(prog_name="margmap")
