# Grades what is in /workspace. It prints a TAP line for each test that counts, and then the two results as comments.
shopt -s nullglob dotglob
here=$(cd "$(dirname "$0")" && pwd)
notes=$(mktemp -d) || exit
mapfile -t source <"$here/source"
mapfile -t beside <"$here/beside"
mapfile -t apart <"$here/apart"
[ -d /workspace ] || { rm -f /workspace && mkdir /workspace; }
cd /workspace || exit
tar -cf "$notes/source.tar" --exclude-from="$here/excluded" --ignore-failed-read -- "${source[@]}" 2>/dev/null
for pattern in "${beside[@]}"; do compgen -G "$pattern"; done | tar -cf "$notes/beside.tar" --exclude-from="$here/excluded" --verbatim-files-from -T -

# With a black-box suite, the solution's code runs as another user, who cannot reach the checks or the results.
untrusted=()
if [ -f "$here/unprivileged.py" ] && [ "$(id -u)" = 0 ]; then
    untrusted=(/opt/checks/bin/python -I -S -B "$here/unprivileged.py")
    # This fails where the tests are mounted read-only. They can then be read, but their seed is in no file.
    chmod 700 "$here" 2>/dev/null
fi
give() { [ ${#untrusted[@]} = 0 ] || chown -R -h 65534:65534 "$@"; }
run_untrusted() { "${untrusted[@]}" bash -c "$(cat "$1")" </dev/null >>"$notes/log" 2>&1 3>&-; }
[ ${#untrusted[@]} = 0 ] || chmod 1777 /tmp

for suite in "$here"/suites/*; do
    # Only the solution's source goes into a tree that is otherwise as it was handed out.
    rm -rf ./* && tar -xf "$here/start.tar" || exit
    rm -rf -- "${source[@]}"
    tar -xf "$notes/source.tar"
    tar -xf "$notes/beside.tar" --skip-old-files
    for path in "${apart[@]}"; do
        rm -rf -- "$path"
        tar -xf "$here/start.tar" -- "$path" 2>/dev/null
    done
    tar -xf "$suite/tests.tar"
    give /workspace "$HOME"
    [ ! -f "$here/build" ] || run_untrusted "$here/build"

    rm -rf /run/job && mkdir -p /run && cp -r "$suite/job" /run/job || exit
    chmod -R a+rX /run/job
    if [ -f "$suite/checks" ]; then
        rm -rf /run/checks /run/checks.socket /tmp/files && mkdir -m 700 /run/checks && mkdir -m 1777 /tmp/files || exit
        tar -xf "$suite/checks.tar" -C /run/checks && chmod 700 /run/checks && : >/run/checks/events || exit
        bash "$suite/checks" </dev/null >>"$notes/log" 2>&1 &
        run_untrusted "$suite/command"
        wait $!
        mv /run/checks/events "$notes/${suite##*/}.events"
        continue
    fi
    mkfifo /run/job/events && give /run/job/events || exit
    exec 3<>/run/job/events
    sed -u '/^end of the run$/Q' <&3 >"$notes/${suite##*/}.events" &
    run_untrusted "$suite/command"
    printf '\nend of the run\n' >&3
    wait $!
    exec 3>&-
done
gawk '{ print "| " $0 }' "$notes/log"
LC_ALL=C gawk -f "$here/tally.awk" "$here/expected" "$notes"/*.events
