"""The tutorial. Only page titles are here, so that the menu need not import the pages."""

from engine.core.translation import N_

PAGE_TITLES = {
    "coins": N_("Which coin was it?"),
    "rate": N_("The best rate"),
    "steps": N_("The E-step and the M-step"),
    "bound": N_("Why it always climbs"),
    "lloyd": N_("k-means, step by step"),
    "kmeans": N_("From mixture to k-means"),
    "collapse": N_("When a group collapses"),
    "tree": N_("A tree, merge by merge"),
    "practice": N_("Make practice data"),
}
