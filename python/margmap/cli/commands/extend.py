"""`margmap extend`: the heaviest extension of a maximal k-order decomposable graph."""

import json
from typing import Any

import click

from margmap import FileError, InvalidInput, decomposable
from margmap.cli.interrupt import until_interrupted


@click.command()
@click.argument("instance")
@click.option(
    "--method",
    type=click.Choice(decomposable.METHODS, case_sensitive=False),
    default="auto",
    help="The exact programme (dp), the paper's integer programmes (ef, af), or greedy. By "
    "default, whichever is estimated to prove the answer soonest.",
)
@click.option("--max-length", type=click.IntRange(2), help="Add no edge longer than this.")
@click.option("--time-limit", type=click.FloatRange(0), help="Stop after this many seconds.")
@click.option("--memory-limit", help="For the exact programme: bytes, or text such as 2G.")
@click.option(
    "--strengthened/--printed", default=True, help="The form of ef and af; strengthened by default."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(instance: str, as_json: bool, **options: Any) -> None:
    """Add the heaviest edges that keep a graph decomposable, with cliques one vertex larger."""
    try:
        best = until_interrupted(
            lambda: decomposable.extend(decomposable.read(instance), **options)
        )
    except InvalidInput as error:
        raise FileError(f"{instance}: {error}") from error
    click.echo(json.dumps(best.to_dict()) if as_json else best)
