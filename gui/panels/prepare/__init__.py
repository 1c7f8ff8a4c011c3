"""The Prepare dialog: the steps of a pipeline and the read options, beside a preview."""
