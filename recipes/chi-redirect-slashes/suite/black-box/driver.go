package main

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

func router() http.Handler {
	mux := chi.NewRouter()
	mux.Use(middleware.RedirectSlashes)
	mux.Handle("/*", page)
	return mux
}

var page = http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) { writer.WriteHeader(http.StatusAccepted) })

func serve(handler http.Handler, host, target string) (map[string]any, error) {
	text := "GET " + target + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n"
	request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
	if err != nil {
		return nil, err
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return map[string]any{"status": response.Code, "locations": response.Header().Values("Location")}, nil
}

var functions = map[string]any{
	"in_router": func(host, target string) (map[string]any, error) { return serve(router(), host, target) },
	"alone": func(host, target string) (map[string]any, error) {
		return serve(middleware.RedirectSlashes(page), host, target)
	},
	"mounted": func(host, target string) (map[string]any, error) {
		outer := chi.NewRouter()
		outer.Mount("/app", router())
		return serve(outer, host, "/app"+target)
	},
}
