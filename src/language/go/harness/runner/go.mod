module run-tests

go 1.20
