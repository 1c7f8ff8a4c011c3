"""The methods that Partwise offers, in menu order."""

from engine.clustering.method_spec import MethodSpec
from engine.clustering.methods import (
    box_cox,
    dirichlet,
    dirichlet_multinomial,
    discriminant,
    gaussian,
    hierarchical,
    kmeans,
    kmedoids,
)

METHODS: dict[str, MethodSpec] = {
    spec.name: spec
    for spec in (
        dirichlet.SPEC,
        dirichlet_multinomial.SPEC,
        box_cox.SPEC,
        gaussian.SPEC,
        kmeans.SPEC,
        kmedoids.SPEC,
        hierarchical.SPEC,
        discriminant.SPEC,
    )
}
