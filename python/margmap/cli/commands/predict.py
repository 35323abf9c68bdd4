"""`margmap predict`: the best joint state of some variables in every row."""

from functools import partial
from typing import Any

import click

from margmap import read
from margmap.cli import arguments, tables


@click.command()
@tables.table_options
@click.option(
    "--targets", "--query", "-t", required=True, metavar="FILE|A,B", help="What to predict."
)
def command(
    model_path: str,
    dialect: str,
    table_path: str,
    separator: str | None,
    out: str | None,
    targets: str,
    **options: Any,
) -> None:
    """Predict some variables jointly for each row of a CSV file."""
    model = read(model_path, dialect=dialect)
    names = arguments.variables(model, targets, "targets")
    question = partial(model.predict, targets=names, **options)
    tables.answer(question, model, table_path, separator, out)
