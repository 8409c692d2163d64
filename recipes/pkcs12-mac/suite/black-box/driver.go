package main

import (
	"crypto/x509"
	"errors"

	pkcs12 "software.sslmate.com/src/go-pkcs12"
)

func certificatesIn(way string, file []byte, password string) (found [][]byte, err error) {
	var certificates []*x509.Certificate
	switch way {
	case "DecodeTrustStore":
		certificates, err = pkcs12.DecodeTrustStore(file, password)
	case "DecodeChain":
		certificates = make([]*x509.Certificate, 1)
		_, certificates[0], _, err = pkcs12.DecodeChain(file, password)
	case "Decode":
		certificates = make([]*x509.Certificate, 1)
		_, certificates[0], err = pkcs12.Decode(file, password)
	case "ToPEM":
		blocks, err := pkcs12.ToPEM(file, password)
		for _, block := range blocks {
			found = append(found, block.Bytes)
		}
		return found, err
	}
	if err != nil {
		return nil, err
	}
	for _, certificate := range certificates {
		found = append(found, certificate.Raw)
	}
	return found, nil
}

func failure(way string, file []byte, password string) string {
	_, err := certificatesIn(way, file, password)
	var notImplemented pkcs12.NotImplementedError
	switch {
	case err == nil:
		return "none"
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return "ErrIncorrectPassword"
	case errors.As(err, &notImplemented):
		return "NotImplementedError"
	}
	return err.Error()
}

func write(certificate []byte, password string, iterations int) ([]byte, error) {
	parsed, err := x509.ParseCertificate(certificate)
	if err != nil {
		return nil, err
	}
	return pkcs12.Modern2026.WithIterations(iterations).EncodeTrustStore([]*x509.Certificate{parsed}, password)
}

var functions = map[string]any{"read": certificatesIn, "failure": failure, "write": write}
