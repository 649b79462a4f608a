package web

import (
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/dashboard"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
)

// contract is openapi.yaml with every object closed, so that a field which it does not document fails a test.
// The file that is served leaves them open, since fields will be added.
var contract = sync.OnceValues(func() (*openapi3.T, error) {
	closed := strings.NewReplacer("\n      properties:", "\n      additionalProperties: false\n      properties:").Replace(openAPI)
	return openapi3.NewLoader().LoadFromData([]byte(closed))
})

// conform checks an answer against the contract, and also the request if the server took it.
func conform(t testing.TB, request *http.Request, body string, r reply) {
	t.Helper()
	spec, err := contract()
	check(t, err)
	path, id := request.URL.Path, ""
	if rest, ok := strings.CutPrefix(path, "/api/v1/mutes/"); ok {
		path, id = "/api/v1/mutes/{id}", rest
	}
	if dashboard.Routes()[path] != nil && r.status < 400 {
		return
	}
	item := spec.Paths.Value(path)
	if item == nil || item.GetOperation(request.Method) == nil {
		if text, _ := r.at("error").(string); r.status < 400 || text == "" {
			t.Fatalf("%s %s is not documented, yet was answered with %d %s", request.Method, path, r.status, r.body)
		}
		return
	}
	request.Body, request.GetBody = io.NopCloser(strings.NewReader(strings.TrimPrefix(body, "\ufeff"))), nil
	request.Header.Set("Content-Type", "application/json")
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: map[string]string{"id": id},
		Route:   &routers.Route{Spec: spec, Path: path, PathItem: item, Method: request.Method, Operation: item.GetOperation(request.Method)},
		Options: &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if r.status < 400 {
		check(t, openapi3filter.ValidateRequest(t.Context(), input))
	}
	check(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)), Options: input.Options,
	}))
}

func TestOpenAPIMatchesTheRoutes(t *testing.T) {
	spec, err := openapi3.NewLoader().LoadFromData([]byte(serve(t, newShop(), Options{}).get("/api/v1/openapi.yaml", http.StatusOK).body))
	check(t, err)
	check(t, spec.Validate(t.Context()))

	documented, served := map[string][]string{}, map[string][]string{}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			var names []string
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == openapi3.ParameterInQuery {
					names = append(names, parameter.Value.Name)
				}
			}
			documented[method+" "+path] = slices.Sorted(slices.Values(names))
		}
	}
	for _, r := range new(handler).routes() {
		served[r.method+" "+r.path] = slices.Sorted(slices.Values(r.parameters))
	}
	if diff := cmp.Diff(documented, served); diff != "" {
		t.Errorf("routes and their parameters (-documented +served):\n%s", diff)
	}

	var causes []diagnose.Cause
	for _, cause := range spec.Components.Schemas["Cause"].Value.Enum {
		causes = append(causes, diagnose.Cause(cause.(string)))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(causes)), slices.Sorted(slices.Values(diagnose.Causes))); diff != "" {
		t.Errorf("causes (-documented +found):\n%s", diff)
	}
}

// An object written inline would escape being closed.
func TestEveryObjectInTheContractIsClosed(t *testing.T) {
	spec, err := contract()
	check(t, err)
	closed := slices.DeleteFunc(slices.Collect(maps.Values(spec.Components.Schemas)), func(s *openapi3.SchemaRef) bool {
		return s.Value.AdditionalProperties.Has == nil || *s.Value.AdditionalProperties.Has
	})
	if objects := strings.Count(openAPI, "properties:"); objects != len(closed) {
		t.Errorf("%d objects, of which %d are closed: give each a name under components", objects, len(closed))
	}
}

// An answer shows only the fields that its test happened to set, so the types are held to the contract too.
func TestOpenAPIHasEveryFieldOfTheTypes(t *testing.T) {
	spec, err := contract()
	check(t, err)
	for name, body := range map[string]any{
		"ServerStatus": statusBody{}, "GroupList": groupsBody{}, "Report": whyBody{}, "GroupLag": lagBody{}, "Mute": muteBody{},
		"Series": history.Series{}, "Sparklines": history.Sparklines{},
		"EventList": history.EventList{}, "FindingList": history.FindingList{}, "AlertList": history.AlertList{},
	} {
		compareFields(t, name, reflect.TypeOf(body), spec.Components.Schemas[name].Value)
	}
}

func compareFields(t *testing.T, path string, typ reflect.Type, schema *openapi3.Schema) {
	switch {
	case typ.Kind() == reflect.Pointer:
		compareFields(t, path, typ.Elem(), schema)
	case typ.Kind() == reflect.Slice:
		compareFields(t, path, typ.Elem(), schema.Items.Value)
	case typ.Kind() == reflect.Struct:
		left := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(typ) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" || name == "detail" { // the handler takes out the details
				continue
			}
			if property := schema.Properties[name]; property == nil {
				t.Errorf("%s.%s is not documented", path, name)
			} else {
				compareFields(t, path+"."+name, field.Type, property.Value)
			}
			delete(left, name)
		}
		for name := range left {
			t.Errorf("%s.%s is documented, and never served", path, name)
		}
	}
}

func TestOpenAPIGivesTheHistorysDefaultsAndLimits(t *testing.T) {
	spec, err := contract()
	check(t, err)
	for _, c := range []struct {
		route, parameter string
		fallback, most   float64
	}{
		{"series", "points", history.DefaultPoints, history.MaxPoints},
		{"series", "partitions", history.DefaultPartitions, history.MaxPartitions},
		{"sparklines", "points", history.DefaultSparklinePoints, history.MaxSparklinePoints},
		{"events", "limit", history.DefaultLimit, history.MaxLimit},
	} {
		schema := spec.Paths.Value("/api/v1/history/"+c.route).Get.Parameters.GetByInAndName(openapi3.ParameterInQuery, c.parameter).Schema.Value
		if schema.Default != c.fallback || *schema.Max != c.most {
			t.Errorf("%s of %s is documented as %v up to %v, and is %v up to %v", c.parameter, c.route, schema.Default, *schema.Max, c.fallback, c.most)
		}
	}
}
