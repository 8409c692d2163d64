#!/bin/bash
# Starts a class of our harness, in a JVM that can then load the project. Usage: run-harness CLASS ARGUMENT...
settings=$(dirname "$0")/..
. "$settings/settings.sh"
base=$precompiled
if [ ! -d "$base" ]; then
    # A solver's sandbox has no precompiled classes. It makes its own on first use, from the source as it was checked out.
    base=$build/base
    if [ ! -d "$base" ] && [ -d "$workspace/.git" ]; then
        mkdir -p "$base/source"
        git -C "$workspace" archive HEAD '*.java' | tar -x -C "$base/source" || rm -rf "$base"
    fi
fi
# The JVM notes at its start which folders exist.
rm -rf "$build/classes" "$build/test-classes"
mkdir -p "$build/classes" "$build/test-classes" "$base/classes" "$module/target" || exit
# Tests often name these two folders.
ln -sfn "$build/classes" "$build/test-classes" "$module/target/"
cd "$module" || exit
# The jars come before the project's classes, so that a patch cannot replace one of JUnit's.
exec java -ea -Xmx1g -XX:CompressedClassSpaceSize=256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
    -XX:ActiveProcessorCount=4 -Dfile.encoding=UTF-8 -Djava.awt.headless=true -Dbasedir="$PWD" \
    -Dharness.settings="$settings/settings.json" -Dharness.base="$base" "${options[@]}" \
    -cp "$harness:$build/test-classes:$jars$build/classes:$base/classes" "auraforge.$1" "${@:2}"
