package web

import (
	"context"
	"net/http"
)

// loginLimits bound the requests whose passwords are being checked. The toolkit checks new ones one at a time.
var loginLimits = laneLimits{name: "logins", building: 32, waiting: 256, unsentMiB: 1}

type loginTurnKey struct{}

// beforeLogin stands in front of the toolkit's check of passwords, and lets only probes around it.
func (s *Server) beforeLogin(login http.Handler, source Monitor) http.Handler {
	logins := newLane(loginLimits)
	probes := bounded(anonymousProbes(source))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := connectionOf(r)
		conn.setWorking(true)
		defer conn.setWorking(false)

		if isProbe(r) && r.Header.Get("Authorization") == "" && s.mayWantPasswords() {
			setSecurityHeaders(w.Header())
			probes.ServeHTTP(w, r)
			return
		}
		turn, err := logins.enter(r.Context(), conn.disconnect)
		if err != nil {
			setSecurityHeaders(w.Header())
			writeBusy(w, err)
			return
		}
		defer turn.end()
		login.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), loginTurnKey{}, turn)))
	})
}

// afterLogin stands behind the toolkit's check of passwords, and lets the next request have its turn at it.
func afterLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Context().Value(loginTurnKey{}).(*turn).end()
		next.ServeHTTP(w, r)
	})
}

// mayWantPasswords is also true while the web config is emptied or spoilt. Failing the probes then
// would have the monitor restarted, and it could not start again with that file.
func (s *Server) mayWantPasswords() bool {
	if s.exposure.passwords {
		return true
	}
	now, err := readAccess(s.options.WebConfigFile)
	return err != nil || now.passwords
}
