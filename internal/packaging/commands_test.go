//go:build unix

package packaging_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// host stands in for the machine or container that a file of deploy/ is written for.
type host struct {
	t    *testing.T
	root string
}

// rooted moves the absolute paths in flags under the host's root.
func (h host) rooted(args []string) (moved []string) {
	for _, arg := range args {
		moved = append(moved, strings.Replace(arg, "=/", "="+h.root+"/", 1))
	}
	return moved
}

// serve checks the command line and config as they are shipped, then runs them on a test's broker and a free port.
func (h host) serve(args []string, configPath, config string) (process *testbed.Process, url string) {
	h.t.Helper()
	write(h.t, filepath.Join(h.root, configPath), config)
	run(h.t, keepup(h.t, append(h.rooted(args), "--check-config")...))

	brokers := regexp.MustCompile(`brokers: \[.+\]`)
	if !brokers.MatchString(config) {
		h.t.Fatalf("no brokers to replace in:\n%s", config)
	}
	ours := fmt.Sprintf("brokers: %q", strings.Join(testbed.Fake(h.t).Brokers, ","))
	write(h.t, filepath.Join(h.root, configPath), brokers.ReplaceAllString(config, ours))
	return start(h.t, keepup(h.t, append(h.rooted(args), "--listen=127.0.0.1:0")...), servingURL)
}

func (h host) wantHistoryUnder(dir string) {
	h.t.Helper()
	if found, _ := filepath.Glob(filepath.Join(h.root, dir, "history.db")); len(found) != 1 {
		h.t.Errorf("the history is not in %s, which is what outlives a restart", dir)
	}
}

// writeWebConfig lets in the user prometheus, with the password secret.
func (h host) writeWebConfig(path string) {
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	must(h.t, err)
	write(h.t, filepath.Join(h.root, path), fmt.Sprintf("basic_auth_users: {prometheus: %q}", hash))
}

func wantPassword(t *testing.T, url string) {
	t.Helper()
	for _, path := range []string{"/", "/metrics", "/api/v1/groups"} {
		if _, err := get(url + path); err == nil || !strings.Contains(err.Error(), "401") {
			t.Errorf("%s without a password: %v", path, err)
		}
		awaitPage(t, strings.Replace(url, "//", "//prometheus:secret@", 1)+path, "")
	}
}

// after returns the rest of the first line that starts with prefix.
func after(t *testing.T, text, prefix string) string {
	t.Helper()
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(rest)
		}
	}
	t.Fatalf("no line starts with %q", prefix)
	return ""
}

func TestSystemdUnitServesAndReloads(t *testing.T) {
	h, unit := host{t, t.TempDir()}, read(t, deploy+"systemd/keepup.service")
	process, url := h.serve(strings.Fields(after(t, unit, "ExecStart=/usr/local/bin/keepup ")),
		"/etc/keepup/keepup.yaml", read(t, deploy+"systemd/keepup.yaml"))
	awaitPage(t, url+"/readyz", "")
	h.wantHistoryUnder("/var/lib/" + after(t, unit, "StateDirectory="))

	run(t, keepup(t, h.rooted(strings.Fields(after(t, unit, "ExecReload=/usr/local/bin/keepup ")))...))
	config := filepath.Join(h.root, "/etc/keepup/keepup.yaml")
	write(t, config, strings.Replace(read(t, config), "name: prod", "name: renamed", 1))
	must(t, process.Signal(syscall.SIGHUP))
	awaitPage(t, url+"/api/v1/status", "renamed")
	stopCleanly(t, process)
}

func TestDockerfileServesBehindAPassword(t *testing.T) {
	h, dockerfile := host{t, t.TempDir()}, read(t, deploy+"Dockerfile")
	var args []string
	must(t, json.Unmarshal([]byte(after(t, dockerfile, "CMD ")), &args))
	if !slices.Contains(args, "--listen=:"+after(t, dockerfile, "EXPOSE ")) {
		t.Errorf("%q does not listen on the exposed port", args)
	}
	h.writeWebConfig("/etc/keepup/web.yaml")
	process, url := h.serve(args, "/etc/keepup/keepup.yaml", read(t, deploy+"systemd/keepup.yaml"))
	awaitPage(t, url+"/readyz", "")
	wantPassword(t, url)
	stopCleanly(t, process)

	// The image's Go does not fetch a newer toolchain.
	image := regexp.MustCompile(`golang:(\S+)`).FindStringSubmatch(dockerfile)
	if needed := after(t, read(t, root+"/go.mod"), "go "); image == nil || !strings.HasPrefix(needed, image[1]+".") {
		t.Errorf("go.mod needs Go %s, and the Dockerfile has %q", needed, image)
	}
}

func TestDockerContextHoldsEveryPackageOfTheBinary(t *testing.T) {
	allowed := strings.Split(read(t, root+"/.dockerignore"), "\n")
	for _, imported := range strings.Fields(run(t, command(root, nil, "go", "list", "-deps", "./cmd/keepup"))) {
		if dir, ours := strings.CutPrefix(imported, module+"/"); ours {
			if top, _, _ := strings.Cut(dir, "/"); !slices.Contains(allowed, "!"+top) {
				t.Errorf(".dockerignore leaves out %s", dir)
			}
		}
	}
}

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

type container struct {
	Args  []string
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Mounts    []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// startPod runs the container of the manifests, with the Secret that docs/install.md has the user make.
func startPod(h host) (c container, process *testbed.Process, url string) {
	t := h.t
	var set struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers [1]container }
			}
		}
	}
	var configMap struct{ Data map[string]string }
	must(t, yaml.Unmarshal([]byte(read(t, deploy+"kubernetes/statefulset.yaml")), &set))
	must(t, yaml.Unmarshal([]byte(read(t, deploy+"kubernetes/configmap.yaml")), &configMap))
	c = set.Spec.Template.Spec.Containers[0]
	h.writeWebConfig(c.mountPath("web") + "/web.yaml")
	process, url = h.serve(c.Args, c.mountPath("config")+"/keepup.yaml", configMap.Data["keepup.yaml"])
	return c, process, url
}

func (c container) mountPath(volume string) string {
	for _, mount := range c.Mounts {
		if mount.Name == volume {
			return mount.Path
		}
	}
	return ""
}

func TestKubernetesPodIsClosedToAllButItsProbes(t *testing.T) {
	h := host{t, t.TempDir()}
	c, process, url := startPod(h)
	wantPassword(t, url)
	port := c.Ports[0]
	if !slices.Contains(c.Args, fmt.Sprint("--listen=:", port.Number)) {
		t.Errorf("%q does not listen on port %d", c.Args, port.Number)
	}
	for _, p := range []probe{c.Startup, c.Liveness, c.Readiness} {
		if p.HTTPGet.Port != port.Name {
			t.Errorf("the probe %+v is not of the port %s", p, port.Name)
		}
		awaitPage(t, url+p.HTTPGet.Path, "")
	}
	h.wantHistoryUnder(c.mountPath("data") + "/*")
	stopCleanly(t, process)
}

func TestNoShippedCommandLineIsOpenToTheNetwork(t *testing.T) {
	for _, file := range []string{"kubernetes/statefulset.yaml", "Dockerfile", "systemd/keepup.service"} {
		// Without this flag, keepup refuses to listen beyond loopback unless it has passwords or client certificates.
		if strings.Contains(read(t, deploy+file), "--allow-unauthenticated") {
			t.Errorf("%s lets anyone in", file)
		}
	}
}

func TestPrometheusScrapesThePodWithItsPassword(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus")
	_, _, url := startPod(host{t, t.TempDir()})
	dir := t.TempDir()
	write(t, filepath.Join(dir, "keepup-password"), "secret\n")
	write(t, filepath.Join(dir, "rules.yml"), read(t, deploy+"prometheus/rules.yml"))
	shipped := read(t, deploy+"prometheus/scrape.yml")
	run(t, command(dir, nil, "promtool", "check", "config", write(t, filepath.Join(dir, "shipped.yml"), shipped)))

	local := regexp.MustCompile(`dns_sd_configs: .*`).ReplaceAllString(shipped, fmt.Sprintf("static_configs: [{targets: [%q]}]", address(url)))
	prometheus := startPrometheus(t, write(t, filepath.Join(dir, "prometheus.yml"), local+"global: {scrape_interval: 500ms}\n"))
	awaitData(t, prometheus, `keepup_cluster_fresh{job="keepup"} == 1`)
}
