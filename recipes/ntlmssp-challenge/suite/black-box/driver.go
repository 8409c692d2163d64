package main

import (
	"encoding/base64"
	"net/http"
	"strings"

	ntlmssp "github.com/Azure/go-ntlmssp"
)

// answer takes the challenge from the start of a buffer, as a caller does that has read it from a connection.
func answer(buffer []byte, length int, user, hash string) ([]byte, error) {
	options := &ntlmssp.AuthenticateMessageOptions{PasswordHashed: true}
	return ntlmssp.NewAuthenticateMessage(buffer[:length:len(buffer)], user, hash, options)
}

// server stands in for a site that asks for NTLM. It opens no connection.
type server struct{ challenge, answer []byte }

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		request.Body.Close()
	}
	response := &http.Response{StatusCode: 401, Header: http.Header{}, Body: http.NoBody, Request: request}
	message, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(request.Header.Get("Authorization"), "NTLM "))
	switch {
	case len(message) < 12:
		response.Header.Set("WWW-Authenticate", "NTLM")
	case message[8] == 1:
		response.Header.Set("WWW-Authenticate", "NTLM "+base64.StdEncoding.EncodeToString(s.challenge))
	default:
		s.answer, response.StatusCode = message, 200
	}
	return response, nil
}

func negotiate(challenge []byte, user, password string) ([]byte, error) {
	request, err := http.NewRequest("GET", "http://site.example/", nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(user, password)
	site := &server{challenge: challenge}
	_, err = ntlmssp.Negotiator{RoundTripper: site}.RoundTrip(request)
	return site.answer, err
}

var functions = map[string]any{"answer": answer, "negotiate": negotiate}
