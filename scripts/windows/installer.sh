#!/usr/bin/env bash
# Build dist/muster-VERSION-setup.exe, which needs no network and no administrator.
set -euo pipefail
cd "$(dirname "$0")/../.."
stage=$PWD/build/installer
rm -rf "$stage"
mkdir -p "$stage" dist
uv build --quiet --wheel --out-dir "$stage/wheel"
wheel=$(echo "$stage"/wheel/*.whl)
version=$(basename "$wheel" | cut -d- -f2)
scripts/windows/python.sh "$stage/python" --only-binary :all: "$wheel[reference]"
python scripts/windows/stage.py "$stage"
makensis -V2 "-DSTAGE=$stage" "-DVERSION=$version" "-DOUT=$PWD/dist/muster-$version-setup.exe" \
    scripts/windows/installer.nsi
echo "dist/muster-$version-setup.exe"
