name: tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  # This has every framework, and no test may skip unless it needs a real GPU.
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: bash .ci/run
      - run: .venv/bin/nox -s types_on_macos

  # This is the README's command. It takes the newest release of each dependency, which the job
  # above cannot, since torch holds some back.
  light:
    strategy:
      fail-fast: false
      matrix:
        # x86-64 Linux, aarch64 Linux, and macOS on Apple silicon.
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x" # The newest release.
          check-latest: true
      - run: python3 -m venv .venv && .venv/bin/pip install -q -e ".[dev]" && .venv/bin/nox

  # .python-version names the oldest Python that fpcheck supports.
  sessions:
    strategy:
      fail-fast: false
      matrix:
        session: [oldest_dependencies, newest_mpmath]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install nox && nox -s ${{ matrix.session }}
