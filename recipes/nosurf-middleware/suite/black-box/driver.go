package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/justinas/nosurf"
)

func application(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Served", "yes")
	w.Header().Set("Token", nosurf.Token(r))
}

func protected(w http.ResponseWriter, r *http.Request) {
	var handler *nosurf.CSRFHandler
	handler = nosurf.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/renew" {
			w.Header().Set("Renewed", handler.RegenerateToken(w, r))
		}
		application(w, r)
	}))
	handler.ExemptPath("/exempt")
	if r.URL.Path == "/custom" {
		handler.SetBaseCookie(http.Cookie{Name: "custom", Path: "/custom", HttpOnly: true})
		handler.SetFailureHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Reason", fmt.Sprint(nosurf.Reason(r)))
			w.Header().Set("Token", nosurf.Token(r))
		}))
	}
	handler.ServeHTTP(w, r)
}

var servers = map[string]*httptest.Server{}

func serverFor(protocol string) *httptest.Server {
	if servers[protocol] == nil {
		server := httptest.NewUnstartedServer(http.HandlerFunc(protected))
		server.EnableHTTP2 = protocol == "h2"
		if protocol == "http" {
			server.Start()
		} else {
			server.StartTLS()
		}
		servers[protocol] = server
	}
	return servers[protocol]
}

// send talks to the driver's own server on the loopback. The host is only a header.
func send(protocol, method, host, path string, headers map[string]string, body string) (map[string]any, error) {
	server := serverFor(protocol)
	request, err := http.NewRequest(method, server.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host = host
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := server.Client().Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	io.Copy(io.Discard, response.Body)
	result := map[string]any{"status": response.StatusCode}
	for name, values := range response.Header {
		result[name] = values[len(values)-1]
	}
	return result, nil
}

var functions = map[string]any{"send": send}
