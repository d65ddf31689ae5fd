# From the checkout: micromamba create -f environment.yml (or conda env create -f environment.yml)
name: genesel
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - jupyterlab
  - numba
  - numpy
  - pandas
  - papermill
  - pip
  - scikit-learn
  - seaborn
  - pip:
      - -e .  # genesel itself, with mygene and the rest of pyproject.toml
