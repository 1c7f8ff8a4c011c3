"""The label of each remedy's button. Saved analyses contain these codes."""

from engine.core.translation import N_

REMEDIES = {
    "use-dirichlet": N_("Use the Dirichlet mixture"),
    "treat-as-counts": N_("Treat as counts"),
    "use-three-groups": N_("Divide them into three"),
    "select-group-count": N_("Choose the number automatically"),
    "use-kmeans": N_("Use k-means"),
    "treat-as-amounts": N_("Treat as amounts"),
    "use-gaussian": N_("Use the Gaussian mixture"),
    "use-euclidean": N_("Use the Euclidean distance"),
    "use-kmedoids": N_("Use k-medoids"),
    "use-average-linkage": N_("Use an average tree"),
    "use-mixture-for-blanks": N_("Use a method that allows for blanks"),
    "use-maximum-groups": N_("Use the most that fit"),
    "use-mixture-for-one-group": N_("Use a method that can find no groups"),
    "treat-blanks-as-unknown": N_("Treat blanks as unknown"),
    "treat-blanks-as-zero": N_("Blanks mean zero"),
    "use-other-decimal-mark": N_("Read it as a decimal mark"),
    "read-as-decimals": N_("It has decimals"),
    "read-as-thousands": N_("It is in the thousands"),
    "use-first-row-as-header": N_("Take the first row as the names"),
    "use-no-header": N_("Read them as values"),
    "use-one-header-row": N_("Take only the first of them"),
    "use-rows-as-samples": N_("Take the rows as the samples"),
    "use-columns-as-samples": N_("Take the columns as the samples"),
    "read-second-table": N_("Read that table"),
    "detect-encoding": N_("Work out the encoding"),
    "keep-total-rows": N_("Keep them as rows"),
    "treat-as-measurements": N_("Treat as plain measurements"),
    "read-sheet": N_("Read the sheet “{sheet}”"),
}
