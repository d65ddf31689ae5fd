"""Figures: tables in, Axes out. Import each function from its module."""
