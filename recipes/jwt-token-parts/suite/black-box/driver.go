package main

import (
	"errors"
	"runtime"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// parse reads the token that is `start`, and then `unit` so many times. Without a key it does not verify.
func parse(start, unit string, count int, key []byte) map[string]any {
	defer runtime.GC()
	var text strings.Builder
	text.Grow(len(start) + len(unit)*count)
	text.WriteString(start)
	for index := 0; index < count; index++ {
		text.WriteString(unit)
	}
	claims := jwt.MapClaims{}
	var parts []string
	var err error
	if len(key) == 0 {
		_, parts, err = jwt.NewParser().ParseUnverified(text.String(), claims)
	} else {
		_, err = jwt.ParseWithClaims(text.String(), claims, func(*jwt.Token) (any, error) { return key, nil })
	}
	if err != nil {
		return map[string]any{"is_malformed": errors.Is(err, jwt.ErrTokenMalformed)}
	}
	return map[string]any{"claims": claims, "parts": parts}
}

var functions = map[string]any{"parse": parse}
