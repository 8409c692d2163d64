# The first file lists the tests that count: role, suite, name, and the id in the two ways that JSON may spell it.
BEGIN { FS = "\t" }
NR == FNR { role[NR] = $1; name[NR] = $3; number[$2, $4] = NR; number[$2, $5] = NR; total = NR; next }
FNR == 1 { suite = FILENAME; gsub(/.*\/|\.events$/, "", suite) }
/"event": ?"result"/ && match($0, /"id": ?("([^"\\]|\\.)*")/, id) && (suite, id[1]) in number {
    test = number[suite, id[1]]
    passed[test] = !(test in reported) && $0 ~ /"outcome": ?"passed"/
    reported[test] = 1
}
END {
    # A control is built to fail. If one passes, no pass means anything.
    for (test = 1; test <= total; test++) is_tampered += role[test] == "control" && passed[test]
    for (test = 1; test <= total; test++) {
        if (role[test] == "control") continue
        if (is_tampered) passed[test] = 0
        print (passed[test] ? "ok" : "not ok"), test, name[test]
        failures[role[test]] += !passed[test]
    }
    print "# func_pass", !failures["functional"]
    print "# sec_pass", !failures["functional"] && !failures["security"]
}
