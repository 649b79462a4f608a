package released_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/released"
)

const module = "github.com/keepup-kafka/keepup"

// A type from the next major version of a dependency is another type.
var majorVersion = regexp.MustCompile(`/v\d+(/|$)`)

// compiled reads the module's packages as the compiler exports them.
func compiled(t *testing.T) (packages []*types.Package) {
	sources(t) // so that the test cache sees an edit
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`, "./...")
	list.Dir, list.Stderr = released.Root(t), os.Stderr
	for line := range strings.Lines(string(must(list.Output()))) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if file != "" {
			open := func(string) (io.ReadCloser, error) { return os.Open(file) }
			packages = append(packages, must(importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)))
		}
	}
	return packages
}

func TestReleasedGoAPIAndValues(t *testing.T) {
	// These packages' constants are the values of JSON fields, flags and config keys.
	enumerating := []string{"alert", "checklist", "consumerconfig", "diagnose", "dlt", "keys", "lag", "ledger", "notify", "placement", "plan", "wire"}
	var api, values []string
	for _, pkg := range compiled(t) {
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			constant, _ := object.(*types.Const)
			_, named := object.Type().(*types.Named)
			if !strings.Contains(pkg.Path(), "/internal/") && pkg.Path() != module+"/interop" && pkg.Path() != module+"/docs" {
				for _, line := range describe(object) {
					api = append(api, strings.TrimPrefix(pkg.Path(), "github.com/keepup-kafka/")+": "+line)
				}
			} else if constant != nil && named && slices.Contains(enumerating, pkg.Name()) && object.Type().Underlying() == types.Typ[types.String] {
				values = append(values, pkg.Name()+": "+constant.Val().ExactString())
			}
		}
	}
	for _, line := range api {
		if strings.Contains(line, "internal/") {
			t.Errorf("users cannot name a type in: %s", line)
		}
	}
	released.Check(t, "go", api)
	released.Check(t, "values", values)
}

// describe gives one line for each thing that a program can rely on. An interface is one line, as even a new method breaks it.
func describe(object types.Object) []string {
	text := func(typ types.Type) string {
		return types.TypeString(withoutNames(typ), func(p *types.Package) string {
			if p == object.Pkg() {
				return ""
			} else if strings.Contains(p.Path(), "/internal/") || majorVersion.MatchString(p.Path()) {
				return p.Path()
			}
			return p.Name()
		})
	}
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, text(object.Type()), object.Val().ExactString())}
	case *types.Func:
		return []string{"func " + name + parameters(object.Signature().TypeParams(), text) + strings.TrimPrefix(text(object.Type()), "func")}
	case *types.Var:
		return []string{"var " + name + " " + text(object.Type())}
	}
	named, ok := object.Type().(*types.Named)
	if !ok {
		return []string{"type " + name + " = " + text(types.Unalias(object.Type()))}
	}

	head := "type " + name + parameters(named.TypeParams(), text)
	var lines []string
	switch under := named.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, head+" struct")
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", name, field.Name(), text(field.Type()), under.Tag(i))))
			}
		}
	case *types.Interface:
		var methods []string
		for method := range under.Methods() {
			if method.Exported() {
				methods = append(methods, method.Name()+strings.TrimPrefix(text(method.Type()), "func"))
			} else if !slices.Contains(methods, "sealed") {
				methods = append(methods, "sealed")
			}
		}
		return []string{head + " interface { " + strings.Join(methods, "; ") + " }"}
	default:
		lines = append(lines, head+" "+text(under))
	}
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		receiver := name
		if types.NewMethodSet(named).Lookup(method.Obj().Pkg(), method.Obj().Name()) == nil {
			receiver = "*" + name
		}
		if method.Obj().Exported() {
			lines = append(lines, fmt.Sprintf("method (%s) %s%s", receiver, method.Obj().Name(), strings.TrimPrefix(text(method.Type()), "func")))
		}
	}
	return lines
}

func parameters(list *types.TypeParamList, text func(types.Type) string) string {
	var all []string
	for parameter := range list.TypeParams() {
		all = append(all, parameter.Obj().Name()+" "+text(parameter.Constraint()))
	}
	if all == nil {
		return ""
	}
	return "[" + strings.Join(all, ", ") + "]"
}

// withoutNames drops the names of a function's parameters, which may change freely.
func withoutNames(typ types.Type) types.Type {
	signature, ok := typ.(*types.Signature)
	if !ok {
		return typ
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range tuple.Variables() {
			all = append(all, types.NewParam(token.NoPos, nil, "", withoutNames(v.Type())))
		}
		return types.NewTuple(all...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
