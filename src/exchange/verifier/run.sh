# Grades what is in /workspace. It prints a TAP line for each test that counts, and then the two results as comments.
shopt -s nullglob dotglob
here=$(cd "$(dirname "$0")" && pwd)
notes=$(mktemp -d) || exit
mapfile -t source <"$here/source"
mapfile -t beside <"$here/beside"
mapfile -t apart <"$here/apart"
[ -d /workspace ] || { rm -f /workspace && mkdir /workspace; }
cd /workspace || exit
tar -cf "$notes/source.tar" --ignore-failed-read -- "${source[@]}" 2>/dev/null
for pattern in "${beside[@]}"; do compgen -G "$pattern"; done | tar -cf "$notes/beside.tar" --verbatim-files-from -T -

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
    [ ! -f "$here/build" ] || bash "$here/build" >>"$notes/log" 2>&1

    rm -rf /run/job && mkdir -p /run && cp -r "$suite/job" /run/job && mkfifo /run/job/events || exit
    exec 3<>/run/job/events
    sed -u '/^end of the run$/Q' <&3 >"$notes/${suite##*/}.events" &
    bash "$suite/command" </dev/null >>"$notes/log" 2>&1 3>&-
    printf '\nend of the run\n' >&3
    wait $!
    exec 3>&-
done
gawk '{ print "| " $0 }' "$notes/log"
LC_ALL=C gawk -f "$here/tally.awk" "$here/expected" "$notes"/*.events
