package main

import "encoding/json"

type event map[string]any

type result struct {
	outcome string
	seconds float64
	message string
}

// reporter sends events. They allow one running test, so any other that has started is paused meanwhile.
type reporter struct {
	events      *json.Encoder
	runningId   string
	hasFailures bool
}

func (reporter *reporter) send(fields event) {
	check(reporter.events.Encode(fields))
}

// switchTo makes a test the running one. An empty id stands for none.
func (reporter *reporter) switchTo(id, file string) {
	if id == reporter.runningId && id != "" {
		return
	}
	if reporter.runningId != "" {
		reporter.send(event{"event": "pause"})
	}
	reporter.runningId = id
	if id == "" {
		reporter.send(event{"event": "progress"})
		return
	}
	reporter.send(event{"event": "start", "id": id, "file": file})
	reporter.send(event{"event": "call"})
}

func (reporter *reporter) result(id, file string, result result) {
	reporter.switchTo(id, file)
	reporter.runningId = ""
	if result.outcome == "failed" || result.outcome == "errored" {
		reporter.hasFailures = true
	}
	reporter.send(event{
		"event": "result", "id": id, "outcome": result.outcome, "seconds": result.seconds, "message": result.message,
	})
}

func (reporter *reporter) uncollected(file, message string) {
	reporter.send(event{"event": "uncollected", "file": file, "message": message})
}
