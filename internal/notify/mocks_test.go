package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A mock refuses what the API's documentation says that the service refuses,
// and returns a line for each thing that the service would do.
type mock func(r *http.Request, body []byte) (effects []string, status int, err error)

var mocks = map[Kind]mock{PagerDuty: mockPagerDuty, Slack: mockSlack, Webhook: mockWebhook}

// decode is stricter than the services, so that a misspelt field is caught.
func decode(r *http.Request, body []byte, into any) error {
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || !utf8.Valid(body) {
		return errors.New("not a POST of JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(string(body)))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func isAbsolute(link string) bool {
	u, err := url.Parse(link)
	return err == nil && u.IsAbs()
}

type pagerDutyEvent struct {
	RoutingKey  string `json:"routing_key"`
	EventAction string `json:"event_action"`
	DedupKey    string `json:"dedup_key"`
	Client      string
	Links       []struct{ Href, Text string }
	Payload     struct {
		Summary, Source, Severity, Component, Class string
		Timestamp                                   time.Time
		CustomDetails                               map[string]any `json:"custom_details"`
	}
}

func mockPagerDuty(r *http.Request, body []byte) (effects []string, status int, err error) {
	var e pagerDutyEvent
	err = decode(r, body, &e)
	p := e.Payload
	switch {
	case err != nil:
	case len(body) > 512<<10 || len(e.RoutingKey) != 32 || len(e.DedupKey) > 255:
		err = errors.New("a length is incorrect")
	case (e.EventAction == "resolve" || e.EventAction == "acknowledge") && e.DedupKey != "":
		return []string{e.EventAction}, http.StatusAccepted, nil
	case e.EventAction != "trigger":
		err = errors.New("event_action is invalid")
	case p.Summary == "" || len(p.Summary) > 1024 || p.Source == "" || max(len(p.Source), len(p.Component)) > 255:
		err = errors.New("summary, source or component is missing or too long")
	case !slices.Contains([]string{"critical", "error", "warning", "info"}, p.Severity):
		err = errors.New("severity is invalid")
	case len(e.Links) > 0 && !isAbsolute(e.Links[0].Href):
		err = errors.New("a link is invalid")
	default:
		return []string{p.Component + " trigger " + p.Severity}, http.StatusAccepted, nil
	}
	return nil, http.StatusBadRequest, err
}

// slackSpecial is what Slack would turn into a mention, a channel or a link.
var slackSpecial = regexp.MustCompile(`<[^>]*>`)

func mockSlack(r *http.Request, body []byte) (effects []string, status int, err error) {
	var message struct {
		Text        string
		Mrkdwn      bool
		UnfurlLinks bool `json:"unfurl_links"`
		Blocks      []struct {
			Type string
			Text struct {
				Type, Text      string
				Emoji, Verbatim *bool
			}
		}
	}
	if decode(r, body, &message) != nil || len(message.Text) > 40000 {
		return nil, http.StatusBadRequest, errors.New("invalid_payload")
	}
	if message.Text == "" {
		return nil, http.StatusBadRequest, errors.New("no_text")
	}
	effects = append([]string{message.Text}, slackSpecial.FindAllString(message.Text, -1)...)
	for i, block := range message.Blocks {
		text := block.Text
		typed := text.Type == "plain_text" && text.Verbatim == nil || text.Type == "mrkdwn" && text.Emoji == nil
		if i >= 50 || block.Type != "section" || !typed || text.Text == "" || utf8.RuneCountInString(text.Text) > 3000 {
			return nil, http.StatusBadRequest, errors.New("invalid_blocks")
		}
		effects = append(effects, slackSpecial.FindAllString(text.Text, -1)...)
	}
	return effects, http.StatusOK, nil
}

func mockWebhook(r *http.Request, body []byte) (effects []string, status int, err error) {
	var message struct {
		Version            int
		Receiver, URL      string
		RunbookURL         string `json:"runbook_url"`
		Alert              map[string]any
		Occasion, Withheld string
		Alerts             []map[string]any
	}
	if err := decode(r, body, &message); err != nil {
		return nil, http.StatusBadRequest, err
	}
	group, _ := message.Alert["group"].(string)
	if len(message.Alerts) > 0 {
		group = fmt.Sprint("summary of ", len(message.Alerts))
	}
	return []string{strings.TrimSpace(fmt.Sprint(group, " ", message.Alert["state"], " ", message.Occasion))}, http.StatusNoContent, nil
}

func readBody(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // a short one fails to decode
	return body
}
