"""`margmap predict`: the best joint state of some variables in every row."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from margmap import Model
from margmap.cli import arguments, tables


@click.command()
@tables.table_options
@click.option(
    "--targets", "--query", "-t", required=True, metavar="FILE|A,B", help="What to predict."
)
def command(targets: str, **options: Any) -> None:
    """Predict some variables jointly for each row of a CSV file."""

    def question_of(model: Model) -> Callable[..., Any]:
        names = arguments.variables(model, targets, "targets")
        # Checked here, a mistyped target is not blamed on the table.
        model._names.several(names, "targets")
        return partial(model.predict, targets=names)

    tables.answer(question_of, **options)
