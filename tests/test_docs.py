"""Runs the `pycon` and `console` examples of the docs, in a copy of docs/examples."""

import doctest
import re
import shutil
from pathlib import Path

import margmap as mm
import pytest
from click.testing import CliRunner
from margmap.cli import main

DOCS = Path(__file__).parents[1] / "docs"
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


@pytest.fixture(autouse=True)
def among_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DOCS / "examples", tmp_path / "examples"))
    monkeypatch.setenv("MPLBACKEND", "agg")


@pytest.mark.parametrize(
    "page", ["api.md", "formats.md", "solving.md", "switching.md", "tutorial.md"]
)
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest(blocks(page, "pycon"), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(examples)
    assert attempted and not failed


def test_command_line_examples():
    examples = re.findall(r"^\$ margmap (.*)\n([^$]*)", blocks("cli.md", "console"), re.MULTILINE)
    assert examples
    for line, expected in examples:
        result = CliRunner().invoke(main, line)
        assert result.exit_code == 0
        assert doctest.OutputChecker().check_output(expected, result.output, FLAGS), result.output


def test_the_reference_names_everything_public():
    text = (DOCS / "api.md").read_text(encoding="utf-8")
    names = [*mm.__all__, *dir(mm.Model), *dir(mm.Result), *mm.options.Options.__annotations__]
    assert [name for name in names if name[0] != "_" and not re.search(rf"\b{name}\b", text)] == []
