# For conda, micromamba and Binder. The packages are those of pyproject.toml, at their locked versions.
name: eesp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c requirements.lock
      - -e .[book]
