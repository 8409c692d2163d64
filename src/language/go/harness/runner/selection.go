package main

import (
	"path"
	"regexp"
	"strings"
)

// The kernel refuses a longer argument.
const maxPatternBytes = 120_000

// selection mirrors src/language/selection.rs.
type selection struct {
	Files     []string
	Only      *[]string
	Skip      []string
	SkipFiles []string `json:"skip_files"`
}

// folders lists the packages to test, in the order of their first files.
func (selection selection) folders() []string {
	var folders []string
	isListed := map[string]bool{}
	for _, file := range selection.Files {
		if folder := path.Dir(file); !isListed[folder] {
			isListed[folder] = true
			folders = append(folders, folder)
		}
	}
	return folders
}

// test is a function that the test program starts.
type test struct {
	name string
	file string
}

func (test test) id() string {
	return test.file + "::" + test.name
}

// subtestOf gives the part of an id that names a subtest.
func (test test) subtestOf(id string) (name string, isSubtest bool) {
	name, isSubtest = strings.CutPrefix(id, test.id()+"[")
	return strings.TrimSuffix(name, "]"), isSubtest
}

// progress knows which tests are still to run.
type progress struct {
	files map[string]bool
	// only is nil if every test in the files is wanted.
	only map[string]bool
	// done holds the ids of the tests that are skipped, or have ended.
	done map[string]bool
}

func newProgress(selection selection) *progress {
	progress := &progress{files: setOf(selection.Files), done: setOf(selection.Skip)}
	for _, file := range selection.SkipFiles {
		delete(progress.files, file)
	}
	if selection.Only != nil {
		progress.only = setOf(*selection.Only)
	}
	return progress
}

func setOf(items []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}

func (progress *progress) isWanted(id string) bool {
	return progress.only == nil || progress.only[id]
}

// remainingIds lists what is known to be left of a test: itself, and the subtests that are asked for by name.
func (progress *progress) remainingIds(test test) []string {
	if !progress.files[test.file] || progress.done[test.id()] {
		return nil
	}
	var ids []string
	for id := range progress.only {
		if _, isSubtest := test.subtestOf(id); isSubtest && !progress.done[id] {
			ids = append(ids, id)
		}
	}
	if progress.isWanted(test.id()) {
		ids = append(ids, test.id())
	}
	return ids
}

// arguments has the test program run what is left of these tests. It is nil if nothing is.
func (progress *progress) arguments(tests []test) []string {
	var whole, wanted, skipped []string
	for _, test := range tests {
		remaining := progress.remainingIds(test)
		if len(remaining) == 0 {
			continue
		}
		whole = append(whole, exactly(test.name))
		for _, id := range remaining {
			if subtest, isSubtest := test.subtestOf(id); isSubtest {
				wanted = append(wanted, exactly(test.name+"/"+subtest))
			} else if len(remaining) == 1 {
				// Nothing matches `a^`, so this runs the test without its subtests.
				wanted = append(wanted, exactly(test.name)+"/a^")
			}
		}
		for id := range progress.done {
			if subtest, isSubtest := test.subtestOf(id); isSubtest {
				skipped = append(skipped, exactly(test.name+"/"+subtest))
			}
		}
	}
	if whole == nil {
		return nil
	}
	arguments := []string{"-test.v=test2json", "-test.parallel=1"}
	if pattern := strings.Join(wanted, "|"); progress.only != nil && len(pattern) < maxPatternBytes {
		return append(arguments, "-test.run="+pattern)
	}
	arguments = append(arguments, "-test.run="+strings.Join(whole, "|"))
	if pattern := strings.Join(skipped, "|"); len(pattern) < maxPatternBytes {
		arguments = append(arguments, "-test.skip="+pattern)
	}
	return arguments
}

// exactly makes the pattern for one full name. Go matches each part between slashes by itself.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}
