#!/usr/bin/env bash
# Make the Windows Python $1, which imports Muster from this checkout.
set -euo pipefail
scripts/windows/python.sh "$1" --requirements pyproject.toml --extra reference --extra cluster --extra test
site=$1/Lib/site-packages
# Muster is installed for its version number alone.
uv pip install --quiet --no-deps --target "$site" .
rm -rf "$site"/muster_{app,analysis,drivers,station,resources}
realpath --relative-to "$site" app analysis drivers station resources >"$site/muster.pth"
