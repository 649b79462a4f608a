package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keepup-kafka/keepup/internal/show"
)

const maxBodyBytes = 64 << 10

// request is a call to the API whose parameters are all known to its route.
type request struct {
	*http.Request
	query url.Values
}

func newRequest(r *http.Request, allowed []string) (*request, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read (%v): percent-encode each value", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case len(allowed) == 0:
			return nil, badRequest("unknown parameter %q: this route takes none", name)
		case !slices.Contains(allowed, name):
			return nil, badRequest("unknown parameter %q: this route takes %s", name, strings.Join(allowed, ", "))
		case len(query[name]) > 1:
			return nil, badRequest("parameter %q is repeated: give it once", name)
		}
	}
	return &request{r, query}, nil
}

func (r *request) integer(name string, fallback, least, most int) (int, error) {
	if !r.query.Has(name) {
		return fallback, nil
	}
	n, err := strconv.Atoi(r.query.Get(name))
	if err != nil || n < least || n > most {
		return 0, badRequest("%s is %q: give a whole number from %d to %d", name, r.query.Get(name), least, most)
	}
	return n, nil
}

// instant reads a time, or a duration that stands for so long ago.
func (r *request) instant(name string, now, fallback time.Time) (time.Time, error) {
	if !r.query.Has(name) {
		return fallback, nil
	}
	text := r.query.Get(name)
	if ago, err := show.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	if at, err := parseTime(name, text); err == nil {
		return at, nil
	}
	return time.Time{}, badRequest("%s is %q: give a time such as 2027-01-05T10:00:00Z (write + as %%2B), or how long ago, such as 90m", name, text)
}

// parseTime keeps to the years that Unix nanoseconds can hold, so that nothing overflows further in.
func parseTime(name, text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil || at.Unix() < 0 || at.Year() > 2200 {
		return time.Time{}, badRequest("%s is %q: give a time such as 2027-01-05T10:00:00Z", name, text)
	}
	return at.UTC(), nil
}

// decode reads a body whose fields are all text into the strings that they name.
func (r *request) decode(fields map[string]*string) error {
	// A form on another site cannot send this type.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "the body must be JSON: send the header Content-Type: application/json")
	}
	body, err := io.ReadAll(r.Body) // readBody has bounded it
	if err != nil {
		return err
	}
	return decodeFields(bytes.TrimPrefix(body, []byte("\ufeff")), fields)
}

func decodeFields(body []byte, fields map[string]*string) error {
	names := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
	var given map[string]json.RawMessage
	err := json.Unmarshal(body, &given)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return badRequest("the body is not JSON (%v, at byte %d): send one object, whose fields may be %s", syntax, syntax.Offset, names)
	} else if err != nil || given == nil || !utf8.Valid(body) {
		return badRequest("the body must be one JSON object in UTF-8, whose fields may be %s", names)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if fields[name] == nil {
			return badRequest("unknown field %q: the fields are %s", name, names)
		}
		if json.Unmarshal(given[name], fields[name]) != nil {
			return badRequest("field %q must be a string", name)
		}
	}
	return nil
}
