package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	shutdownGrace  = 2 * time.Second
	maxRetryAfter  = 15 * time.Minute
	maxAnswerBytes = 4 << 10
	// maxListBytes bounds an answer that is decoded. It holds some 20,000 of our alerts.
	maxListBytes = 32 << 20
)

// failure is a request that did not succeed. Its reason is made of our own words only: a URL can be
// secret in any part, and Go's errors and a server's answer can both quote it.
type failure struct {
	reason     string
	refused    bool // the receiver works, and does not take this
	retryAfter time.Duration
	status     int // zero if there was no answer
	// mayHaveArrived says that the receiver may have acted on the request all the same.
	mayHaveArrived bool
}

func (f *failure) rateLimited() bool { return f.status == http.StatusTooManyRequests }

// call is one request to a receiver.
type call struct {
	method string
	// path and query are for Alertmanager. The path follows /api/v2/.
	path  string
	query url.Values
	// body is sent as JSON, and the answer is decoded into answer. Either may be nil.
	body, answer any
}

// newClient follows no redirect, which would carry the credentials elsewhere or turn a POST into a GET.
func newClient() *http.Client {
	return &http.Client{
		Transport:     http.DefaultTransport.(*http.Transport).Clone(),
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// request returns no failure when the receiver accepts. The date is that of the receiver's clock, if its answer has one.
func (d *Dispatcher) request(ctx context.Context, to Receiver, c call) (date time.Time, failed *failure) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })()

	request, err := newRequest(graceful, to, c)
	if err != nil {
		return date, &failure{reason: "the notification cannot be encoded", refused: true}
	}
	response, err := d.client.Do(request)
	if err != nil {
		return date, &failure{reason: explain(err), mayHaveArrived: !neverConnected(err)}
	}
	defer response.Body.Close()
	date, _ = http.ParseTime(response.Header.Get("Date")) // zero if there is none
	succeeded := response.StatusCode/100 == 2
	if succeeded && c.answer != nil {
		return date, decodeAnswer(response, c.answer)
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status has said all that counts
	if succeeded {
		return date, nil
	}
	return date, refusal(response, string(answer))
}

func decodeAnswer(response *http.Response, into any) *failure {
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxListBytes))
	if err != nil {
		return &failure{reason: explain(err)}
	}
	if json.Unmarshal(answer, into) != nil {
		return &failure{reason: "its answer is too long, or is not Alertmanager's", refused: true, status: response.StatusCode}
	}
	return nil
}

func neverConnected(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial"
}

func newRequest(ctx context.Context, to Receiver, c call) (*http.Request, error) {
	var encoded bytes.Buffer
	if c.body != nil {
		if err := json.NewEncoder(&encoded).Encode(c.body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, c.method, to.URL.Reveal(), &encoded)
	if err != nil {
		return nil, err
	}
	if to.Kind == Alertmanager {
		pointAt(request.URL, c.path, c.query)
	}
	request.Header.Set("User-Agent", "keepup")
	if c.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if !to.BearerToken.IsZero() {
		request.Header.Set("Authorization", "Bearer "+to.BearerToken.Reveal())
	}
	for name, value := range to.Headers {
		request.Header.Set(name, value.Reveal())
	}
	request.Host = request.Header.Get("Host") // Go ignores the header; empty means the URL's
	return request, nil
}

func refusal(response *http.Response, answer string) *failure {
	code := response.StatusCode
	f := &failure{reason: strings.TrimSpace(fmt.Sprintf("it answered %d %s", code, http.StatusText(code))), status: code}
	f.mayHaveArrived = code >= 500 && code != http.StatusServiceUnavailable
	if slices.Contains(slackErrors, answer) {
		f.reason += " (" + answer + ")"
	}
	switch {
	case code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooEarly || code == http.StatusTooManyRequests:
		f.retryAfter = retryAfter(response.Header.Get("Retry-After"))
	case code < 400:
		f.refused = true
		f.reason += ": redirects are not followed, so set the url to where it leads"
	default:
		f.refused = true
		f.reason += ": check the url and the credentials, then reload"
	}
	return f
}

// retryAfter reads seconds or a date. The bound keeps one wrong answer from silencing a receiver.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), maxRetryAfter)
	}
	return 0
}

func explain(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host name cannot be resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is expired, for another name, or not trusted: SSL_CERT_FILE adds an authority"
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "it did not answer within " + requestTimeout.String()
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "it speaks plain HTTP, and the url says https"
	}
	return "the connection broke, or the answer was not HTTP"
}
