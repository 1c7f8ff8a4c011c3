"""Geometry for the plots: 2-D projections, model outlines, viewports and the replay of a fit."""
