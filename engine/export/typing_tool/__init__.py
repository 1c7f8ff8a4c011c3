"""The Excel typing tool, which assigns new respondents to the groups by formulas alone."""
