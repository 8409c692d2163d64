# Fills the build cache for the packages that the job lists. Usage: compile.sh MODULE_FOLDER [OPTION...]
cd "$1" || exit
mapfile -t packages <"$(dirname "$0")/packages"
# Unlike `go build`, this goes on after a package that is missing. What does not compile will say so when it is tested.
go list -e -export -f '{{""}}' "${@:2}" "${packages[@]}"
# Go rewrites these two, which it could not do through a link.
rm -f "$GOCACHE/README" "$GOCACHE/trim.txt"
