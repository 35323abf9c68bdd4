"""`margmap likelihood`: the log-likelihood of every row."""

from functools import partial
from typing import Any

import click

from margmap import Model
from margmap.cli import tables


@click.command()
@tables.table_options
def command(**options: Any) -> None:
    """Give the log-likelihood of each row of a CSV file, with missing cells summed out."""
    from margmap.tables import Table, read_table

    def question(model: Model, table: Table, **limits: Any) -> Table:
        return read_table({"log_likelihood": model.log_likelihood(table, **limits)})

    tables.answer(lambda model: partial(question, model), **options)
