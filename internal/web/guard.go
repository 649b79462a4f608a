package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/keepup-kafka/keepup/internal/dashboard"
)

// guard stands behind the toolkit's TLS and basic auth, and keeps out what a browser can be made to send.
func (s *Server) guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	if external := s.exposure.external; external != nil {
		_ = crossOrigin.AddTrustedOrigin(external.Scheme + "://" + strings.ToLower(external.Host)) // its form has been checked
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w.Header())
		err := s.admit(r)
		if err == nil && crossOrigin.Check(r) != nil {
			err = refuse(http.StatusForbidden, "a page on another site may not change anything here: if this is the server's own address, give it as --external-url")
		}
		if err != nil {
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func setSecurityHeaders(header http.Header) {
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	header.Add("Content-Security-Policy", dashboard.Policy)
}

func (s *Server) admit(r *http.Request) error {
	switch {
	case s.authenticated(r):
		return nil
	case !s.exposure.loopback && !s.options.AllowUnauthenticated:
		return refuse(http.StatusServiceUnavailable, "the web config no longer asks for authentication: restore it, or restart with --allow-unauthenticated")
	case s.exposure.loopback && !s.isOwnHost(r.Host):
		// A page can point its own name at 127.0.0.1, and is then of the same origin as the server.
		return refuse(http.StatusForbidden, "this server does not answer to %q: use localhost, or give its address as --external-url", r.Host)
	default:
		return nil
	}
}

// authenticated reports whether the toolkit has checked who this is. It reads
// its file at each request, and lets everyone in once the file has been emptied.
func (s *Server) authenticated(r *http.Request) bool {
	now, err := readAccess(s.options.WebConfigFile)
	_, _, hasPassword := r.BasicAuth()
	return err == nil && (now.passwords && hasPassword || now.certificates && r.TLS != nil && len(r.TLS.VerifiedChains) > 0)
}

func (s *Server) isOwnHost(hostPort string) bool {
	host, external := (&url.URL{Host: hostPort}).Hostname(), s.exposure.external
	return isLoopbackIP(host) || strings.EqualFold(host, "localhost") || external != nil && strings.EqualFold(host, external.Hostname())
}
