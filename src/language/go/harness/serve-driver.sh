# Builds and starts a black-box suite's driver. Usage: serve-driver.sh FOLDER_IN_THE_MODULE [OPTION...]
job=$(dirname "$0")
program=$HOME/.black-box-driver
# The driver is started again after a failed check, and is built by then.
if [ ! -f "$program" ]; then
    rm -rf "$1" && mkdir -p "$1" && cp "$job/driver.go" "$job/serve.go" "$1" || exit
    # The driver is ours, and need not keep to the version of the language that the project's go.mod names.
    (cd "$1" && go build -gcflags='-dwarf=false -lang=go1.20' -ldflags='-s -w' -o "$program" "${@:2}") 3<&- 4>&- || exit
fi
exec "$program"
