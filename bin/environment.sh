# Sourced by the scripts beside it, with $root set: brings .venv up to date with the lock file.

venv=$root/.venv

find_uv() {
    command -v uv && return
    tools=$venv/bootstrap
    if [ ! -x "$tools/bin/uv" ]; then
        "$venv/bin/python" -m ensurepip >/dev/null 2>&1 || true
        for python in "$venv/bin/python" python3; do
            "$python" -m pip install --quiet --target "$tools" uv >&2 && break
        done
    fi
    echo "$tools/bin/uv"
}

# sync_environment STAMP [UV ARGUMENTS]: does nothing while STAMP is newer than the lock file.
sync_environment() {
    stamp=$venv/$1
    shift
    if [ -x "$venv/bin/ken" ] && [ "$stamp" -nt "$root/uv.lock" ]; then
        return
    fi
    echo "Setting up $venv" >&2
    if [ ! -x "$venv/bin/python" ]; then
        if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "Kenning needs python3 on PATH to be 3.11 or newer." >&2
            exit 2
        fi
        python3 -m venv --without-pip "$venv" >&2
    fi
    UV_PROJECT_ENVIRONMENT=$venv "$(find_uv)" sync --project "$root" --python "$venv/bin/python" \
        --quiet --frozen --inexact --compile-bytecode "$@" >&2 </dev/null
    "$venv/bin/python" -m compileall -q "$root/src" >&2
    touch "$stamp"
}
