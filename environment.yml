# From this folder: conda env create -f environment.yml && conda activate model-choice-course
name: model-choice-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      # conda-forge's SciPy, pandas and Jupyter do not install on Python 3.15 yet.
      - --editable .[test]
