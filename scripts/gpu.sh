#!/usr/bin/env bash
# The GPU tests and the GPU benchmark, from a checkout, with no network. fpcheck's dependencies,
# pytest, hypothesis and CuPy must be installed; fpcheck itself need not be.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! python -c "import fpcheck_ops" 2>/dev/null; then
  # What an install would add: the source on the path, and the entry points.
  site=$(mktemp -d)
  trap 'rm -r "$site"' EXIT
  mkdir "$site/fpcheck-0.dist-info"
  printf 'Name: fpcheck\nVersion: 0\n' >"$site/fpcheck-0.dist-info/METADATA"
  printf '[fpcheck.ops]\ncatalogue = fpcheck_ops\n[pytest11]\nfpcheck = fpcheck.pytest_plugin\n' \
    >"$site/fpcheck-0.dist-info/entry_points.txt"
  export PYTHONPATH="$PWD/harness:$PWD/ops:$site${PYTHONPATH:+:$PYTHONPATH}"
fi
# Without this, a broken GPU would skip every test.
python -c "from fpcheck.targets.gpu import visible_gpus; visible_gpus()"
timeout 420 python -m pytest -m "gpu or real_gpu" tests/test_gpu.py examples
timeout 170 python benchmarks/gpu.py
