# Starts Node for each planned run, and stops at one that a test took down. A driver in Node would cost one more start.
cd "$1" || exit
events=$2
stops_at_failure=$3
mapfile -t -d '' runs <"${0%/*}/runs"
status=0
for run in "${runs[@]}"; do
    echo '{"event":"progress"}' >"$events"
    eval "node $run"
    ended=$?
    [ ! -e /dev/shm/running ] || exit $((ended ? ended : 1))
    [ $ended = 0 ] || status=1
    [ "$status $stops_at_failure" != "1 true" ] || break
done
echo "{\"event\":\"finish\",\"status\":$status}" >"$events"
exit $status
