name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: brew install openssl@3
      - run: python -m venv .venv && .venv/bin/pip install -qe . hypothesis pytest pytest-timeout pytest-xdist uv
      - run: .venv/bin/pytest -m "not neo4j" tests/test_{stores,logs,forget,formats}.py
      - run: .ci/wheel "$PWD/.venv/bin/python"
