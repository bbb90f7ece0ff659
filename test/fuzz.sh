#!/bin/sh
# Runs each fuzz test whose package or name matches $2 for the time $1. Any other arguments go to the tests.
#
# `go test -fuzz` would instrument, and so compile again, every dependency. This instruments only our own
# packages, which also keeps the fuzzer from spending its time on the branches of libraries.
set -eu
time=$1 pattern=$2
shift 2
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

grep -r --include '*_test.go' '^func Fuzz' api cmd internal test |
	sed -E 's|/[^/]*:func (Fuzz[A-Za-z0-9_]*).*| \1|' | sort | grep -E "$pattern" >"$work/tests" ||
	{ echo "No fuzz test matches $pattern."; exit 1; }

fuzz() {
	# The fuzzer stands still while it shortens an input, by default for up to a minute.
	(cd "$package" && "$work/test" -test.run '^$' -test.fuzz "^$name\$" -test.fuzztime "$time" -test.fuzzminimizetime 200x \
		-test.fuzzcachedir "$(go env GOCACHE)/fuzz/keyward.dev/keyward/$package" "$@") 2>&1 | tee "$work/log"
	grep -qx PASS "$work/log" || timeIsUp
}

# On a busy machine, Go's fuzzer can report the end of its own time as a failure. It then says nothing else, and names no input.
timeIsUp() {
	[ "$(grep -v -e '^fuzz: ' -e '^--- FAIL' -e '^FAIL$' "$work/log")" = '    context deadline exceeded' ] &&
		echo "That is only the end of the time. No input has failed."
}

built='' failed=''
while read -r package name <&3; do
	echo "== $package $name"
	if [ "$package" != "$built" ]; then
		go test -c -vet off -gcflags 'keyward.dev/keyward/internal/...=-d=libfuzzer' -o "$work/test" "./$package" ||
			{ failed="$failed $package:$name"; continue; }
		built=$package
	fi
	fuzz "$@" || failed="$failed $package:$name"
done 3<"$work/tests"

[ -z "$failed" ] || { echo "Failed:$failed"; exit 1; }
