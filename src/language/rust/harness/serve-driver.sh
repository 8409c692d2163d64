# Builds and starts a black-box suite's driver. Its argument is the path that the driver gets among the package's tests.
job=$(dirname "$0")
# The driver is started again after a failed check, and is built by then.
if [ ! -f "$CARGO_TARGET_DIR/has-driver" ]; then
    . "$job/prepare.sh"
    install -D -m 644 "$job/driver.rs" "$1" && touch "$CARGO_TARGET_DIR/has-driver" || exit
fi
mapfile -t arguments <"$job/000000.arguments"
exec cargo test --quiet "${arguments[@]}" -- --nocapture --exact serve
