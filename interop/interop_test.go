package interop_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// The Java compiler's own lint, run here because the tests are what resolves Kafka's jars.
func TestJavaCompilesWithoutWarnings(t *testing.T) {
	testbed.NeedApache(t, "it needs Java")
	classpath, err := testbed.KafkaClasspath(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	spring, err := testbed.SpringClasspath(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	classpath += string(filepath.ListSeparator) + spring
	sources, _ := filepath.Glob("*.java")
	args := append([]string{"-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-cp", classpath, "-d", t.TempDir()}, sources...)
	if out, err := exec.CommandContext(t.Context(), "javac", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
