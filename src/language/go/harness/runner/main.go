// Builds and runs the selected tests of a Go module, and reports each as events. Usage: run-tests JOB_FILE
//
// src/language/report.rs defines the events. A test's id is FILE::TestName. Each of its subtests is a test of its own,
// FILE::TestName[subtest], and those beneath a subtest count towards it.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

type job struct {
	Selection selection
	Events    string
	// Options are passed to `go test`.
	Options []string
}

func main() {
	text, err := os.ReadFile(os.Args[1])
	check(err)
	var job job
	check(json.Unmarshal(text, &job))
	pipe, err := os.OpenFile(job.Events, os.O_WRONLY, 0)
	check(err)
	reporter := &reporter{events: json.NewEncoder(pipe)}
	progress := newProgress(job.Selection)

	for _, folder := range job.Selection.folders() {
		reporter.send(event{"event": "progress"})
		testPackage(folder, job.Options, progress, reporter)
	}
	status := 0
	if reporter.hasFailures {
		status = 1
	}
	reporter.send(event{"event": "finish", "status": status})
	os.Exit(status)
}

func testPackage(folder string, options []string, progress *progress, reporter *reporter) {
	source := readPackage(folder)
	tests := source.tests(progress)
	if len(tests) == 0 {
		return
	}
	giveUp := func(message string) {
		for _, test := range tests {
			reporter.uncollected(test.file, message)
		}
	}
	scratch, err := os.MkdirTemp("", "run-tests")
	check(err)
	defer os.RemoveAll(scratch)
	program := filepath.Join(scratch, filepath.Base(source.folder)+".test")
	unbuilt, err := source.build(program, tests, options)
	if err != nil {
		giveUp("it does not build: " + err.Error())
		return
	}
	for _, test := range tests {
		if message, isUnbuilt := unbuilt[test.name]; isUnbuilt {
			for _, id := range progress.remainingIds(test) {
				reporter.result(id, test.file, result{"errored", 0, "it does not build: " + message})
			}
			progress.done[test.id()] = true
		}
	}

	// A panic ends the program, which is then started again for the tests that are left.
	for {
		arguments := progress.arguments(tests)
		if arguments == nil {
			return
		}
		doneBefore := len(progress.done)
		run := newRun(tests, progress, reporter)
		status := run.follow(program, source.folder, arguments)
		switch {
		case run.hasEnded:
			return
		case !run.hasStartedATest:
			giveUp("it does not start: " + run.firstLines())
			return
		case run.panicMessage == "" || len(progress.done) == doneBefore:
			// Leaving without `finish` says that the process died, and the running test is to blame.
			os.Exit(status)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
