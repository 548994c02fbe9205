#!/usr/bin/env bash
# This runs the GPU tests and then the GPU benchmark, from a checkout, with no network. Arguments go
# to pytest. fpcheck's dependencies, pytest, hypothesis, CuPy and cuda.bindings must be installed;
# fpcheck itself need not be. Tests of torch, JAX and Triton skip where those cannot use the GPU.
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

with_gpu=() benchmark=()
driver_problem=$(python -c "from fpcheck.targets import gpu; print(gpu.driver_problem() or '')")
if [[ -n $driver_problem || -n ${GPU_EMULATOR_DEVICES:-} ]]; then
  echo "This runs on the emulator, and not on a GPU${driver_problem:+: $driver_problem}."
  with_gpu=(python tests/gpu_emulator) benchmark=(--range 1:1.01 exp)
fi
# Without this, a broken GPU would skip every test.
"${with_gpu[@]}" python -c "from fpcheck.targets.gpu import visible_gpus; visible_gpus()"

# Other files may import what only the test and dev extras have. test_gpu_jobs.py runs this script.
mapfile -t files < <(grep -lE 'mark\.(real_)?gpu' {tests,examples}/test_*.py | grep -v test_gpu_jobs)
status=0
timeout 420 python -m pytest -m "(gpu or real_gpu) and not slow" "${files[@]}" "$@" || status=1
timeout 170 "${with_gpu[@]}" python benchmarks/gpu.py "${benchmark[@]}" || status=1
exit $status
