name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          # The compatibility tests read the released commit.
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: bash .ci/run
        env:
          # Ubuntu's chromium package is a snap; the runner already has Chrome.
          CHROMIUM: /usr/bin/google-chrome

  # The documented commands, in each system's built-in shell.
  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python3 -m venv .uv && .uv/bin/pip install uv && .uv/bin/uv run pytest -n auto
        shell: zsh -e {0}

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: py -m venv .uv; .\.uv\Scripts\pip install uv; .\.uv\Scripts\uv run pytest -n auto
        shell: powershell
