# Builds each planned target, and runs its wanted tests one after another in one process.
. "$(dirname "$0")/prepare.sh"
notes=$(mktemp -d -p /dev/shm)
status=0
report() { LC_ALL=C gawk -f "$job/report.awk" -v step="$1" -v job="$job" -v modules="${plan%.*}.modules" -v events="$EVENTS"; }

for plan in "$job"/*.arguments; do
    mapfile -t arguments <"$plan"
    echo '{"event":"progress"}' >"$EVENTS"
    if ! cargo test --quiet "${arguments[@]}" -- --list --format=terse >"$notes/list" 2>"$notes/errors"; then
        report unbuilt <"$notes/errors"
        continue
    fi
    mapfile -t names < <(report choose <"$notes/list")
    [ ${#names[@]} -gt 0 ] || continue
    # The harness's JSON is not stable yet, so only the test program is told that it may use it.
    CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="env RUSTC_BOOTSTRAP=1" cargo test --quiet "${arguments[@]}" -- \
        -Zunstable-options --format=json --report-time --test-threads=1 --exact "${names[@]}" 2>"$notes/errors" | report follow
    ended=("${PIPESTATUS[@]}")
    tail -n 12 "$notes/errors"
    [ "${ended[1]}" = 0 ] || exit $((ended[0] ? ended[0] : 1))
    [ "${ended[0]}" = 0 ] || status=1
done
echo "{\"event\":\"finish\",\"status\":$status}" >"$EVENTS"
exit $status
