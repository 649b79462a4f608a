package released

import (
	"cmp"
	"reflect"
	"strings"
	"time"
)

// JSONFields lists every field that encoding/json can write for a type, with its path and its kind.
// A field that may be null or left out says so, since a reader that relies on its presence would break.
func JSONFields(path string, typ reflect.Type) []string { return jsonFields(path, typ, "") }

func jsonFields(path string, typ reflect.Type, absence string) []string {
	leaf := func(kind string) []string { return []string{path + " " + kind + absence} }
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		return jsonFields(path, typ.Elem(), cmp.Or(absence, ", or null"))
	case typ == reflect.TypeFor[time.Time]():
		return leaf("time")
	case typ == reflect.TypeFor[[]byte]():
		return leaf("base64")
	case kind == reflect.Struct:
		return append(leaf("object"), members(path, typ)...)
	case kind == reflect.Slice || kind == reflect.Array:
		return append(leaf("list"), jsonFields(path+"[]", typ.Elem(), "")...)
	case kind == reflect.Map:
		return append(leaf("object"), jsonFields(path+".*", typ.Elem(), "")...)
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return leaf("integer")
	case kind == reflect.Float32 || kind == reflect.Float64:
		return leaf("number")
	default:
		return leaf(kind.String())
	}
}

func members(path string, typ reflect.Type) (lines []string) {
	for field := range typ.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-" || !field.IsExported() && !field.Anonymous:
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Pointer:
			lines = append(lines, members(path, field.Type.Elem())...)
		case name == "" && field.Anonymous:
			lines = append(lines, members(path, field.Type)...)
		case strings.Contains(options, "omit"):
			lines = append(lines, jsonFields(path+"."+cmp.Or(name, field.Name), field.Type, ", or absent")...)
		default:
			lines = append(lines, jsonFields(path+"."+cmp.Or(name, field.Name), field.Type, "")...)
		}
	}
	return lines
}
