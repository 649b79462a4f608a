package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/dashboard"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestEveryFileHasATypeAndIsSentOnlyWhenItHasChanged(t *testing.T) {
	routes := dashboard.Routes()
	if routes["/assets/main.js"] == nil {
		t.Fatal("the scripts are not embedded")
	}
	for path, serve := range routes {
		request, first, second := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder(), httptest.NewRecorder()
		serve(first, request)
		request.Header.Set("If-None-Match", first.Header().Get("ETag"))
		serve(second, request)
		if first.Body.Len() == 0 || first.Header().Get("Content-Type") == "" || second.Code != http.StatusNotModified {
			t.Errorf("%s: %d bytes of type %q, and then status %d", path, first.Body.Len(), first.Header().Get("Content-Type"), second.Code)
		}
	}
}

func TestTheRunbookHasAnAnchorForEveryCause(t *testing.T) {
	page := httptest.NewRecorder()
	dashboard.Routes()["/runbook"](page, httptest.NewRequest(http.MethodGet, "/runbook", nil))
	want := []string{"<code>keepup peek GROUP TOPIC/PARTITION</code>", "<table>", "</html>"}
	for _, cause := range diagnose.Causes {
		want = append(want, `id="`+string(cause)+`"`)
	}
	for _, part := range want {
		if !strings.Contains(page.Body.String(), part) {
			t.Errorf("the page has no %s", part)
		}
	}
}
