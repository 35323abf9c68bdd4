"""`margmap impute`: the missing cells of every row."""

from typing import Any

import click

from margmap.cli import tables


@click.command()
@tables.table_options
def command(**options: Any) -> None:
    """Fill the missing cells of each row of a CSV file with their best joint state."""
    tables.answer(lambda model: model.impute, **options)
