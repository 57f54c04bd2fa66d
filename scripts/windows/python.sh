#!/usr/bin/env bash
# Put a Windows Python into the folder $1, with the Windows wheels that the other arguments name.
set -euo pipefail
target=$1
shift
command -v micromamba >/dev/null || {
    echo "This needs micromamba, which fetches conda-forge's Python for Windows." >&2
    exit 1
}
rm -rf "$target"
micromamba create --quiet --yes --prefix "$target" --platform win-64 --channel conda-forge python=3.11 >/dev/null
# Packages for any platform were laid out as on Linux, where `lib` and `Lib` are two folders.
rm -rf "$target/lib" "$target/bin"
uv pip install --quiet --python-platform windows --python-version 3.11 \
    --target "$target/Lib/site-packages" pip "$@"
# Its launchers are Linux scripts.
rm -rf "$target/Lib/site-packages/bin"
