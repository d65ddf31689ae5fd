"""Gene selectors, one module each, on the scikit-learn contract."""
