"""`margmap impute`: the missing cells of every row."""

from functools import partial
from typing import Any

import click

from margmap import read
from margmap.cli import tables


@click.command()
@tables.table_options
def command(
    model_path: str,
    dialect: str,
    table_path: str,
    separator: str | None,
    out: str | None,
    **options: Any,
) -> None:
    """Fill the missing cells of each row of a CSV file with their best joint state."""
    model = read(model_path, dialect=dialect)
    tables.answer(partial(model.impute, **options), model, table_path, separator, out)
