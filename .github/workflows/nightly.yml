name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sweep:
    # A fixed image, since the shards must agree on their libraries.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install . nox
      - run: nox -s nightly_shard -- --shard ${{ matrix.shard }} --shards ${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: reports/nightly

  verdict:
    needs: sweep
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install . nox
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - run: nox -s nightly_merge -- shards/*
      - run: cat reports/nightly/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-pages-artifact@v5
        if: ${{ !cancelled() }}
        with:
          path: reports/nightly

  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: bash .ci/run -m slow

  # Needs GitHub Pages, set to deploy from Actions.
  publish:
    needs: verdict
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment: github-pages
    steps:
      - uses: actions/deploy-pages@v5

  # Runs if the repository variable GPU_RUNNER holds the label of a runner with an NVIDIA GPU.
  gpu:
    if: ${{ vars.GPU_RUNNER != '' }}
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 60
    env:
      FPCHECK_TARGETS: cupy
      # A folder of results accepted from that runner. While it is unset, nothing is compared.
      FPCHECK_BASELINE: ${{ vars.GPU_BASELINE }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      # The variable GPU_EXTRA is gpu-cuda12 for a runner that cannot use CUDA 13.
      - run: pip install ".[${{ vars.GPU_EXTRA || 'gpu' }}]" nox pytest hypothesis
      - run: nox -s nightly
      - run: scripts/gpu.sh
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: gpu-report
          path: reports/nightly
