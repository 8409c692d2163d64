# Sourced before Cargo runs. What was compiled ahead has no record of the project's own crates, so those are always built.
shopt -s nullglob
job=$(dirname "$0")
mkdir -p "$CARGO_TARGET_DIR"
if [ -f "$COMPILED/target.tar" ]; then
    tar -xf "$COMPILED/target.tar" -C "$CARGO_TARGET_DIR" || exit
fi
