package main

import (
	"bytes"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
)

var converters = map[string]goldmark.Markdown{
	"default": goldmark.New(),
	"xhtml":   goldmark.New(goldmark.WithRendererOptions(html.WithXHTML())),
	"unsafe":  goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())),
}

// convert sets the attributes on every link and image before it renders the document.
func convert(options string, markdown string, attributes map[string]string) (string, error) {
	converter, source := converters[options], []byte(markdown)
	document := converter.Parser().Parse(text.NewReader(source))
	ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if kind := node.Kind(); entering && (kind == ast.KindLink || kind == ast.KindAutoLink || kind == ast.KindImage) {
			for name, value := range attributes {
				node.SetAttributeString(name, []byte(value))
			}
		}
		return ast.WalkContinue, nil
	})
	var page bytes.Buffer
	err := converter.Renderer().Render(&page, source, document)
	return page.String(), err
}

var functions = map[string]any{"convert": convert}
