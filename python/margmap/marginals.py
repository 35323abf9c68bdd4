"""Posterior marginals, and how they read."""

from typing import Any

from margmap.display import SHOWN_IN_BRIEF, html_table, plain, text_table


class Marginals(dict[Any, dict[Any, float]]):
    """`{variable: {state: probability}}`."""

    log_evidence: float
    """ln of the sum over everything unobserved, which the same pass gives."""

    def report(self, most: int | None = None) -> str:
        """The marginals as text, of at `most` that many variables."""
        return text_table(self._rows(most))

    def __str__(self) -> str:
        return self.report(SHOWN_IN_BRIEF)

    def _repr_html_(self) -> str:
        return html_table(self._rows(SHOWN_IN_BRIEF))

    def _rows(self, most: int | None) -> list[list[str]]:
        rows = [["variable", "state", "probability"]]
        shown = list(self)[:most]
        for name in shown:
            for place, (state, probability) in enumerate(self[name].items()):
                rows.append(["" if place else plain(name), plain(state), f"{probability:.6g}"])
        return rows + [[f"({len(self) - len(shown)} more)"]] * (len(shown) < len(self))
