package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	maxAnswerMiB = 64
	maxPEMMiB    = 4
)

// server holds the flags of the commands that ask a running keepup serve.
type server struct {
	url, caFile, certFile, keyFile string
	timeout                        time.Duration
}

func (s *server) flags(flags *pflag.FlagSet) {
	flags.StringVar(&s.url, "server", "", "the `URL` of a keepup serve (also KEEPUP_SERVER; log in with KEEPUP_SERVER_USER and KEEPUP_SERVER_PASSWORD)")
	flags.StringVar(&s.caFile, "server-ca-file", "", "a PEM `file` of the authorities that sign the server's certificate (also KEEPUP_SERVER_CA_FILE)")
	flags.StringVar(&s.certFile, "server-cert-file", "", "a PEM `file` with a client certificate, for a server that asks for one")
	flags.StringVar(&s.keyFile, "server-key-file", "", "a PEM `file` with that certificate's key, if it is not in the same file")
	durationFlag(flags, &s.timeout, "server-timeout", 30*time.Second, "how long the server has to answer")
}

// apiClient calls one server's JSON API.
type apiClient struct {
	base    string // holds no secret
	login   *url.Userinfo
	timeout time.Duration
	client  *http.Client
}

// apiClient returns nil when neither the flags nor the environment name a server.
func (a *app) apiClient(s server) (*apiClient, error) {
	given := strings.TrimSpace(cmp.Or(s.url, a.Getenv("KEEPUP_SERVER")))
	if given == "" {
		return nil, nil
	}
	if !strings.Contains(given, "://") {
		given = "http://" + given
	}
	base, err := url.Parse(given) // its error quotes the password
	// An unescaped /, ? or # in a password ends the host early, and leaves the rest of it where it would be printed.
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" ||
		strings.Contains(base.Path, "@") || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("the server's address is not a URL: write http://HOST:PORT or https://HOST:PORT, " +
			"and give a password with special characters in KEEPUP_SERVER_PASSWORD")
	}
	c := &apiClient{login: base.User, timeout: s.timeout}
	if _, hasPassword := base.User.Password(); !hasPassword {
		if user := cmp.Or(base.User.Username(), a.Getenv("KEEPUP_SERVER_USER")); user != "" {
			c.login = url.UserPassword(user, a.Getenv("KEEPUP_SERVER_PASSWORD"))
		}
	}
	base.User = nil
	c.base = strings.TrimRight(base.String(), "/")

	s.caFile = cmp.Or(s.caFile, a.Getenv("KEEPUP_SERVER_CA_FILE"))
	trust, err := s.tls()
	c.client = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true},
		// A redirect would turn a POST into a GET, and could pass for success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, err
}

func (s *server) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if s.caFile != "" {
		authorities, err := readPEM(s.caFile)
		if err != nil {
			return nil, fmt.Errorf("--server-ca-file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(authorities, []byte("\ufeff"))) {
			return nil, fmt.Errorf("--server-ca-file: %s holds no certificate: give a PEM file", s.caFile)
		}
	}
	if s.certFile+s.keyFile != "" {
		identity, err := readKeyPair(s.certFile, cmp.Or(s.keyFile, s.certFile))
		if err != nil {
			return nil, fmt.Errorf("--server-cert-file and --server-key-file: %w", err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}

func readKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	certificate, err := readPEM(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

func readPEM(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPEMMiB<<20+1))
	if len(content) > maxPEMMiB<<20 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB: give a PEM file", path, maxPEMMiB)
	}
	return content, err
}

// call sends body, unless it is nil, and decodes the answer. The path may end in a query.
func (c *apiClient) call(ctx context.Context, method, path string, body, into any) error {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, &encoded)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.login != nil {
		password, _ := c.login.Password()
		request.SetBasicAuth(c.login.Username(), password)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return c.unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerMiB<<20+1))
	if err != nil {
		return c.unreachable(err)
	}
	if len(answer) > maxAnswerMiB<<20 {
		return fmt.Errorf("the answer from %s is over the limit of %d MiB: check that this is the address of keepup serve", c.base, maxAnswerMiB)
	}
	if response.StatusCode/100 != 2 {
		return c.refused(response.StatusCode, answer)
	}
	if err := json.Unmarshal(answer, into); err != nil {
		return c.notKeepup()
	}
	return nil
}

func (c *apiClient) notKeepup() error {
	return fmt.Errorf("the answer from %s is not Keepup's: check that this is the address of keepup serve", c.base)
}

func (c *apiClient) unreachable(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	fix := "check that keepup serve runs there"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer within %s: check the address, or raise --server-timeout", c.base, show.Seconds(c.timeout.Seconds()))
	case untrusted:
		fix = "use a name that is in its certificate, and give the authority that signed it with --server-ca-file"
	case errors.Is(err, http.ErrSchemeMismatch):
		fix = "write http:// in place of https://"
	case strings.Contains(err.Error(), "certificate required"):
		fix = "give a client certificate with --server-cert-file"
	}
	return fmt.Errorf("cannot reach %s: %w: %s", c.base, err, fix)
}

// serverRefusal is an error in the server's own words.
type serverRefusal struct {
	status  int
	message string
}

func (r *serverRefusal) Error() string { return r.message }

func groupQuery(group, cluster string) url.Values {
	query := url.Values{"group": {group}}
	if cluster != "" {
		query.Set("cluster", cluster)
	}
	return query
}

func (c *apiClient) get(ctx context.Context, route string, query url.Values, into any) error {
	return c.call(ctx, http.MethodGet, "/api/v1/"+route+"?"+query.Encode(), nil, into)
}

func (c *apiClient) refused(status int, answer []byte) error {
	var problem struct{ Error string }
	switch {
	case status == http.StatusUnauthorized && c.login == nil:
		return fmt.Errorf("%s wants a login: set KEEPUP_SERVER_USER and KEEPUP_SERVER_PASSWORD", c.base)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s refused the user name or the password", c.base)
	case json.Unmarshal(answer, &problem) == nil && problem.Error != "":
		return &serverRefusal{status, problem.Error}
	case bytes.Contains(answer, []byte("HTTP request to an HTTPS server")):
		return fmt.Errorf("%s wants TLS: write https:// in place of http://", c.base)
	default:
		return fmt.Errorf("%s answered %d %s: check that this is the address of keepup serve", c.base, status, http.StatusText(status))
	}
}
