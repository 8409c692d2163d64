# Compiles the planned targets, and packs what the next build can start from. Its arguments are the project's own packages.
. "$(dirname "$0")/prepare.sh"
for plan in "$job"/*.arguments; do
    mapfile -t arguments <"$plan"
    # What does not compile will say so when its tests are run.
    cargo test --no-run "${arguments[@]}"
done
cd "$CARGO_TARGET_DIR" || exit
for package in "$@"; do
    rm -rf debug/.fingerprint/"$package"-????????????????
done
find . -path './debug/deps/*' -type f -executable ! -name '*.so' -delete
# Cargo compares times more finely than tar's usual format keeps them.
tar --format=posix -cf "$COMPILED/target.tar" .
