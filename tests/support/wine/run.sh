#!/usr/bin/env bash
# Run a Windows program in the Wine prefix $1, which is made if it is new.
set -euo pipefail
WINEPREFIX=$(realpath -m "$1")
shift
# NumPy needs the C runtime that comes with Python, and not Wine's.
export WINEPREFIX WINEDEBUG=${WINEDEBUG:--all} WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe=;ucrtbase=n,b;mscms,cfgmgr32=n'
export LC_ALL=C.UTF-8
# Compiling the libraries anew in every child process would take most of the time.
unset PYTHONDONTWRITEBYTECODE
# Temporary files belong in the prefix, apart from those of the tests on Linux.
unset TMPDIR
if [ ! -e "$WINEPREFIX/ready" ]; then
    mkdir -p "$WINEPREFIX"
    wine winecfg -v win10 >/dev/null 2>&1
    system=$WINEPREFIX/drive_c/windows/system32
    build() { x86_64-w64-mingw32-gcc -shared "-D$1" "$(dirname "$0")/stand_ins.c" "${@:2}" -o "$system/$1.dll"; }
    for name in bcryptprimitives icuuc mscms; do build $name; done
    # Wine's own cfgmgr32 only passes calls on, and the stand-in must pass on the same ones.
    x86_64-w64-mingw32-objdump -p "$system/cfgmgr32.dll" |
        sed -nE '1iEXPORTS
            s/.*Forwarder RVA -- (setupapi\.(.*))/\2 = \1/p' >"$WINEPREFIX/cfgmgr32.def"
    build cfgmgr32 "$WINEPREFIX/cfgmgr32.def"
    touch "$WINEPREFIX/ready"
fi
# Under Wine, Python cannot start unless its streams are pipes.
true | wine "$@" 2>&1 | cat
