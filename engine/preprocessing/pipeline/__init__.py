"""Application of a Pipeline: the transforms from a table as read to its rows and parts."""
