import margmap as mm
import pytest

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("agg")


def drawn(ax):
    ax.figure.canvas.draw()
    plt.close(ax.figure)
    return ax


def test_graphs_mark_the_query_and_the_evidence(garden):
    evidence = {"lawn": "wet"}
    result = garden.marginal_map(["season"], evidence)
    ax = drawn(mm.plot.network(garden, result, evidence))
    fills = {t.get_text(): t.get_bbox_patch().get_facecolor() for t in ax.texts if t.get_text()}
    assert len({fills["season\n= summer"], fills["lawn\n= wet"], fills["rain"]}) == 3
    ax = drawn(mm.plot.clique_tree(garden, ["season"], evidence))
    cliques = {"season\nrain\nsprinkler", "rain\nsprinkler\nlawn = wet", "rain\npath"}
    assert {text.get_text() for text in ax.texts} - {""} == cliques


def test_bounds_end_at_the_result(lattice):
    result = lattice(8).marginal_map(range(0, 64, 2))
    upper, lower, _ = drawn(mm.plot.bounds(result)).lines
    assert lower.get_ydata()[-1] == upper.get_ydata()[-1] == result.log_value


def test_bars_show_marginals_and_names_are_not_mathematics():
    model = mm.Model({r"$\bad$": ["x", "y"]}, [([r"$\bad$"], [1, 3])])
    ax = drawn(mm.plot.marginals(model.marginals(), model.mpe()))
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.25, 0.75])
    assert ax.patches[0].get_facecolor() != ax.patches[1].get_facecolor()
    assert drawn(mm.plot.network(model)).texts[0].get_text() == r"$\bad$"
