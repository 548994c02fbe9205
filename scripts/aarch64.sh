#!/usr/bin/env bash
# This runs Python for Linux on aarch64 under QEMU, with this checkout's fpcheck:
#
#     scripts/aarch64.sh -m fpcheck run --op exp --range 1:1.01
#
# It needs micromamba, mamba or conda, for that Python, and these packages of Debian's:
#
#     apt-get install qemu-user gcc-aarch64-linux-gnu
#
# The first call makes the environment in .nox/aarch64. Nothing is registered with the kernel.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
home=$root/.nox/aarch64
version=$(cat "$root/.python-version")

first_of() {
  for name in "$@"; do command -v "$name" && return; done
  echo "$0 needs $1. The comment at its top says what to install." >&2
  return 2
}
qemu=$(first_of qemu-aarch64 qemu-aarch64-static)
compiler=$(first_of aarch64-linux-gnu-gcc)
sysroot=$(dirname "$(dirname "$(realpath "$("$compiler" -print-file-name=libc.so.6)")")")

if ! cat "$root/pyproject.toml" "$root/.python-version" | cmp -s - "$home/made-from"; then
  conda=$(first_of micromamba mamba conda)
  rm -rf "$home/python"
  # conda-forge's packages ask which glibc they will meet, and ours is not for aarch64.
  CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.28 "$conda" create --quiet --yes \
    --prefix "$home/python" --override-channels --channel conda-forge "python=$version" libstdcxx
  platforms=(--platform manylinux2014_aarch64)
  for minor in {17..28}; do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
  "${HOST_PYTHON:-python3}" -m pip install --quiet --no-warn-conflicts --only-binary=:all: "${platforms[@]}" \
    --python-version "$version" --target "$home/python/lib/python$version/site-packages" "${root}[test]"
  cat "$root/pyproject.toml" "$root/.python-version" >"$home/made-from"
fi

# With -0, sys.executable is this launcher, so workers are emulated too. The processor is a common
# server's. QEMU's default one has wide SVE vectors, which are slow to emulate.
launcher=$home/python/bin/emulated-python
printf '#!/usr/bin/env bash\nexec %q -cpu neoverse-n1 -L %q -0 %q %q "$@"\n' \
  "$qemu" "$sysroot" "$launcher" "$home/python/bin/python$version" >"$launcher.$$"
chmod +x "$launcher.$$"
mv "$launcher.$$" "$launcher"  # Another call's workers may be starting from it.
mkdir -p "$home/bin"
ln -sf "$compiler" "$home/bin/cc"

# A cache of its own makes it fit its own tables, instead of reading those of this processor.
export PATH=$home/bin:$PATH PYTHONPATH=$root/harness:$root/ops FPCHECK_CACHE=$home/cache
exec "$launcher" "$@"
