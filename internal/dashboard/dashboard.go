// Package dashboard holds the pages of keepup serve. They are static files that read the JSON API.
package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"
)

// Policy is the content security policy that the pages are written for. With no trusted
// types to be had, the browser itself refuses to turn a string into markup or code.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed index.html assets
var files embed.FS

// The mime package would ask the system, and some give scripts a type that browsers will not run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Routes returns a handler for each path of the dashboard.
func Routes() map[string]http.HandlerFunc {
	page := file("index.html")
	routes := map[string]http.HandlerFunc{"/": page, "/group": page, "/alerts": page, "/runbook": static("runbook.html", runbookPage())}
	_ = fs.WalkDir(files, "assets", func(name string, entry fs.DirEntry, _ error) error { // embedded files cannot fail
		if !entry.IsDir() {
			routes["/"+name] = file(name)
		}
		return nil
	})
	return routes
}

func file(name string) http.HandlerFunc {
	content, _ := files.ReadFile(name) // embedded files cannot fail
	return static(name, content)
}

// static has the browser ask each time, so that an upgrade never mixes old scripts with new.
func static(name string, content []byte) http.HandlerFunc {
	version := fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		w.Header().Set("Cache-Control", "private, no-cache")
		w.Header().Set("ETag", version)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
