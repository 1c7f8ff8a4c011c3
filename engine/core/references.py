"""Bibliographic references for the methods text. A method's own are in its MethodSpec."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Reference:
    authors: tuple[str, ...]  # each as "Surname, I."
    year: int
    title: str
    source: str  # the journal, volume and pages

    @property
    def citation(self) -> str:
        """The author-year string by which a text cites the work, in every language."""
        surnames = [author.partition(",")[0] for author in self.authors]
        names = " and ".join(surnames) if len(surnames) <= 2 else f"{surnames[0]} et al."
        return f"{names} {self.year}"

    def __str__(self) -> str:
        *first_authors, last_author = self.authors
        authors = f"{', '.join(first_authors)} and {last_author}" if first_authors else last_author
        return f"{authors} ({self.year}). {self.title}. {self.source}."


def find_cited_references(text: str, references: Iterable[Reference]) -> list[Reference]:
    """Return those of `references` whose citation is in `text`, sorted by author and year."""
    return sorted({reference for reference in references if reference.citation in text})


SHARED_REFERENCES = (
    Reference(
        ("Dempster, A. P.", "Laird, N. M.", "Rubin, D. B."),
        1977,
        "Maximum likelihood from incomplete data via the EM algorithm",
        "Journal of the Royal Statistical Society, Series B, 39(1), 1–38",
    ),
    Reference(
        ("Egozcue, J. J.", "Pawlowsky-Glahn, V.", "Mateu-Figueras, G.", "Barceló-Vidal, C."),
        2003,
        "Isometric logratio transformations for compositional data analysis",
        "Mathematical Geology, 35(3), 279–300",
    ),
    Reference(
        ("Hennig, C.",),
        2007,
        "Cluster-wise assessment of cluster stability",
        "Computational Statistics & Data Analysis, 52(1), 258–271",
    ),
    Reference(("Kish, L.",), 1965, "Survey Sampling", "New York: Wiley"),
    Reference(("Minka, T.",), 2000, "Estimating a Dirichlet distribution", "Technical report, MIT"),
    Reference(
        ("Rousseeuw, P. J.",),
        1987,
        "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis",
        "Journal of Computational and Applied Mathematics, 20, 53–65",
    ),
    Reference(
        ("Schilling, M. F.",),
        1986,
        "Multivariate two-sample tests based on nearest neighbors",
        "Journal of the American Statistical Association, 81(395), 799–806",
    ),
    Reference(
        ("Schwarz, G.",),
        1978,
        "Estimating the dimension of a model",
        "The Annals of Statistics, 6(2), 461–464",
    ),
)
