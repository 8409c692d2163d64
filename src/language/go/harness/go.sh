#!/bin/bash
# Starts the real go command. Its build cache has to be writable, so on first use it gets links to what is compiled already.
export GOCACHE=${GOCACHE:-$HOME/.cache/go-build}
if [ ! -e "$GOCACHE/README" ]; then
    mkdir -p "$GOCACHE" "$HOME/.config/go/telemetry"
    echo off >"$HOME/.config/go/telemetry/mode"
    shopt -s nullglob
    for compiled in /opt/compiled-*; do
        cp --recursive --symbolic-link --no-clobber "$compiled/." "$GOCACHE" 2>/dev/null
    done
fi
exec "$GOROOT/bin/go" "$@"
