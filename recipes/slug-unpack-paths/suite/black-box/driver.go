package main

import (
	"bytes"

	"github.com/hashicorp/go-slug"
)

var functions = map[string]any{
	"unpack": func(folder string, archive []byte) error { return slug.Unpack(bytes.NewReader(archive), folder) },
}
