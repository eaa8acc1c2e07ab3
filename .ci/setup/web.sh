apt_install chromium
command -v npm >/dev/null || { echo "The checks need Node.js 20.19 or newer, with npm." >&2; exit 2; }
