# Grades what is in /workspace. It prints a TAP line for each test that counts, and then the two results as comments.
shopt -s nullglob
here=$(cd "$(dirname "$0")" && pwd)
notes=$(mktemp -d)
base=$(<"$here/base")
mapfile -t source <"$here/source"
mapfile -t apart <"$here/apart"
cd /workspace || exit
tar -cf "$notes/solution.tar" --ignore-failed-read -- "${source[@]}" 2>/dev/null

for suite in "$here"/suites/*; do
    # Only the solution's source goes into a tree that is otherwise as it was handed out.
    git reset -q --hard "$base" && git clean -fdq || exit
    rm -rf -- "${source[@]}"
    tar -xf "$notes/solution.tar"
    for path in "${apart[@]}"; do
        rm -rf -- "$path"
        git --literal-pathspecs checkout -q "$base" -- "$path" 2>/dev/null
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
sed 's/^/| /' "$notes/log"
LC_ALL=C gawk -f "$here/tally.awk" "$here/expected" "$notes"/*.events
