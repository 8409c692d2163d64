#!/bin/bash
# Stands in for Maven, which cannot work offline without its plugins. It compiles the project and runs its tests.
. "$(dirname "$0")/../settings.sh"
goal=
pattern=
while [ $# -gt 0 ]; do
    case $1 in
    -Dtest=*) pattern=${1#-Dtest=} ;;
    -pl | --projects | -f | --file) shift ;;
    -* | clean) ;;
    compile | test-compile) goal=${goal:-compile} ;;
    test | package | verify | install | surefire:test) goal=test ;;
    *) goal=unknown && break ;;
    esac
    shift
done
if [ "$goal" != compile ] && [ "$goal" != test ]; then
    echo "Maven itself is not installed. Usage: mvn compile | mvn test [-Dtest=CLASS[#METHOD],...]" >&2
    exit 2
fi
run-harness MavenGoals "$goal" "$pattern"
status=$?
rm -f "$module/target/classes" "$module/target/test-classes"
exit $status
