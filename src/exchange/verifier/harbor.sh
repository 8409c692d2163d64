# With no reward file, Harbor counts a failure of this script as an error and not as a zero.
mkdir -p /logs/verifier
bash "$(dirname "$0")/run.sh" | tee /logs/verifier/tests.tap
functional=$(sed -n 's/^# func_pass //p' /logs/verifier/tests.tap)
secure=$(sed -n 's/^# sec_pass //p' /logs/verifier/tests.tap)
[ -n "$secure" ] && echo "{\"reward\": $secure, \"func_pass\": $functional, \"sec_pass\": $secure}" >/logs/verifier/reward.json
