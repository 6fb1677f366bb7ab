# Sourced by the other scripts, from the top of the repository: makes .venv and puts it on PATH.

if [ ! -x .venv/bin/python ]; then
    for python in ${PYTHON:+"$PYTHON"} python3 python python3.14 python3.13 python3.12 python3.11 ""; do
        if [ -z "$python" ]; then
            echo "baldtr needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
            exit 1
        fi
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    # A half-made environment, as where Debian's python3-venv is missing, must not be reused.
    "$python" -m venv .venv || { rm -rf .venv; exit 1; }
fi
PATH="$PWD/.venv/bin:$PATH"
export PATH
