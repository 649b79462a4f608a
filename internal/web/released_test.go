package web

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/keepup-kafka/keepup/internal/dashboard"
	"github.com/keepup-kafka/keepup/internal/released"
)

// Other tests hold the server to openapi.yaml.
func TestReleasedRoutes(t *testing.T) {
	spec, err := contract()
	check(t, err)
	var lines []string
	content := func(of string, content openapi3.Content) {
		for kind, media := range content {
			lines = append(lines, of+" "+kind+" "+shape(media.Schema))
		}
	}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			for _, parameter := range operation.Parameters {
				lines = append(lines, fmt.Sprintf("%s takes %s, required: %t", route, parameter.Value.Name, parameter.Value.Required))
			}
			if body := operation.RequestBody; body != nil {
				content(route+" takes", body.Value.Content)
			}
			for status, response := range operation.Responses.Map() {
				if strings.HasPrefix(status, "2") {
					lines = append(lines, route+" gives "+status)
					content(route+" gives "+status, response.Value.Content)
				}
			}
		}
	}
	for name, schema := range spec.Components.Schemas {
		for _, value := range schema.Value.Enum {
			lines = append(lines, fmt.Sprint(name, " may be ", value))
		}
		for field, property := range schema.Value.Properties {
			lines = append(lines, fmt.Sprintf("%s.%s %s, required: %t", name, field, shape(property), slices.Contains(schema.Value.Required, field)))
			for _, value := range property.Value.Enum {
				if property.Ref == "" {
					lines = append(lines, fmt.Sprint(name, ".", field, " may be ", value))
				}
			}
		}
	}
	for path := range dashboard.Routes() {
		if !strings.HasPrefix(path, "/assets/") {
			lines = append(lines, "GET "+path+" gives a page")
		}
	}
	released.Check(t, "http", lines)
}

func shape(schema *openapi3.SchemaRef) string {
	switch {
	case schema == nil:
		return "any"
	case schema.Ref != "":
		return strings.TrimPrefix(schema.Ref, "#/components/schemas/")
	case schema.Value.Items != nil:
		return "list of " + shape(schema.Value.Items)
	case schema.Value.Nullable:
		return strings.Join(schema.Value.Type.Slice(), " or ") + " or null"
	default:
		return strings.Join(schema.Value.Type.Slice(), " or ")
	}
}

func TestReleasedMetrics(t *testing.T) {
	body := serve(t, newShop(), bothExporters).get("/metrics", http.StatusOK).body
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(body))
	check(t, err)
	var lines []string
	for line := range strings.Lines(body) {
		words := strings.Fields(line)
		if !strings.HasPrefix(line, "# TYPE k") { // the rest are the Go runtime's
			continue
		}
		labels := map[string]bool{}
		for _, sample := range families[words[2]].GetMetric() {
			for _, label := range sample.GetLabel() {
				labels[label.GetName()] = true
			}
		}
		if families[words[2]] == nil {
			t.Errorf("the shop has no sample of %s, so its labels are not held", words[2])
		}
		lines = append(lines, fmt.Sprintf("%s{%s} %s", words[2], strings.Join(slices.Sorted(maps.Keys(labels)), ","), words[3]))
	}
	released.Check(t, "metrics", lines)
}
