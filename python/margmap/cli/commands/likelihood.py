"""`margmap likelihood`: the log-likelihood of every row."""

from typing import TYPE_CHECKING, Any

import click

from margmap import read
from margmap.cli import tables

if TYPE_CHECKING:
    from margmap.tables import Table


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
    """Give the log-likelihood of each row of a CSV file, with missing cells summed out."""
    from margmap.tables import read_table

    model = read(model_path, dialect=dialect)

    def question(table: "Table") -> "Table":
        values = model.log_likelihood(table, **options)
        return read_table({"log_likelihood": values})

    tables.answer(question, model, table_path, separator, out)
