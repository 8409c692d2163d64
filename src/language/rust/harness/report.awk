# Reads what Cargo and the test harness print at one of three steps, and sends test events out of the sandbox.

function send(event, fields) {
    print "{\"event\":\"" event "\"" fields "}" > events
    fflush(events)
}

function field(name, text) { return ",\"" name "\":\"" text "\"" }

function plain(text) {
    gsub(/\\[nrt]/, " ", text)
    gsub(/\\|[^ -~]/, "", text)
    gsub(/"/, "'", text)
    return substr(text, 1, 900)
}

# The file of the innermost module that holds a test.
function file_of(name) {
    gsub(/r#/, "", name)
    while (!(name in files) && name != "") if (!sub(/::[^:]*$/, "", name)) name = ""
    return files[name]
}

BEGIN {
    while ((getline line < modules) > 0) {
        split(line, parts, "\t")
        files[parts[1]] = parts[2]
        if (parts[2] != "") wanted[parts[2]]
    }
    while ((read = getline line < (job "/only")) > 0) only[line]
    has_only = read == 0
    while ((getline line < (job "/skip")) > 0) skip[line]
}

step == "unbuilt" {
    if (/^error/) is_error = 1
    else if (/^warning/) is_error = 0
    if (is_error) print
    if (/^error/ && (cause == "" || /could not compile|custom build/)) cause = cause " " substr($0, 1, 300)
}

step == "choose" && sub(/: test$/, "") && file_of($0) != "" {
    listed[file_of($0) "::" $0] = $0
}

step == "follow" {
    if (/\{ "type": "suite", "event": "(ok|failed)"/) has_ended = 1
    if (!/\{ "type": "test", / || !match($0, /"name": "([^"]*)"/, name) || !match($0, /"event": "(\w+)"/, event)) {
        print
        next
    }
    id = file_of(name[1]) "::" name[1]
    if (event[1] == "started") {
        send("start", field("id", id) field("file", file_of(name[1])))
        send("call")
    } else if (event[1] != "timeout") {
        outcome = event[1] == "ok" ? "passed" : event[1] == "ignored" ? "skipped" : "failed"
        seconds = match($0, /"exec_time": ([0-9.e-]+)/, time) ? time[1] + 0 : 0
        message = match($0, /(panicked at |"message": "|"stdout": ")(.*)" \}/, said) ? plain(said[2]) : ""
        sub(/ *note: run with.*/, "", message)
        if (outcome == "failed") print name[1] ": " message
        if (outcome == "failed" && message ~ /failed to lookup address|Network is unreachable/) outcome = "errored"
        send("result", field("id", id) field("outcome", outcome) ",\"seconds\":" seconds field("message", message))
    }
}

END {
    if (step == "follow") exit !has_ended
    # A module that lacks one of its tests, a control above all, is not the one that was written.
    for (id in only) {
        file = substr(id, 1, index(id, "::") - 1)
        if ((file in wanted) && !(id in listed)) lacking[file]
    }
    for (file in wanted) {
        if (step == "unbuilt") send("uncollected", field("file", file) field("message", "it does not build:" plain(cause)))
        else if (file in lacking) send("uncollected", field("file", file) field("message", "the built program lacks some of its tests"))
    }
    for (id in listed) if (!(file_of(listed[id]) in lacking) && !(id in skip) && (!has_only || (id in only))) print listed[id]
}
