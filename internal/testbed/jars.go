package testbed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// KafkaVersion is the Apache Kafka release that tests run on.
const KafkaVersion = "4.4.0"

// KafkaClasspath returns the classpath of Kafka's broker, tools and clients.
func KafkaClasspath(ctx context.Context) (string, error) {
	return Classpath(ctx,
		"org.apache.kafka:kafka_2.13:"+KafkaVersion,
		"org.apache.kafka:kafka-tools:"+KafkaVersion,
		"org.apache.kafka:kafka-streams:"+KafkaVersion,
	)
}

// SpringClasspath returns the classpath of Spring Kafka.
func SpringClasspath(ctx context.Context) (string, error) {
	return Classpath(ctx, "org.springframework.kafka:spring-kafka:4.2.0")
}

// Classpath has Maven resolve group:artifact:version[:classifier] coordinates, with a
// logger, into the user's cache, once.
func Classpath(ctx context.Context, artifacts ...string) (string, error) {
	artifacts = append([]string{"org.slf4j:slf4j-api:2.0.20", "org.slf4j:slf4j-simple:2.0.20"}, artifacts...)
	dir, err := cached("jars", strings.Join(artifacts, " "), func(dir string) error {
		pom := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(pom, []byte(pomFor(artifacts)), 0o600); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, "mvn", "-B", "-q", "-f", pom,
			"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies", "-DoutputDirectory="+dir))
	})
	if err != nil {
		return "", fmt.Errorf("resolve jars (needs Java 17 and Maven): %w", err)
	}
	return filepath.Join(dir, "*"), nil
}

func pomFor(artifacts []string) string {
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>keepup</groupId>" +
		"<artifactId>testbed</artifactId><version>0</version><packaging>pom</packaging><dependencies>")
	for _, artifact := range artifacts {
		part := strings.Split(artifact, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>", part[0], part[1], part[2])
		if len(part) > 3 {
			fmt.Fprintf(&pom, "<classifier>%s</classifier>", part[3])
		}
		pom.WriteString("</dependency>")
	}
	return pom.String() + "</dependencies></project>"
}

// cached returns a directory that fill has completed for these contents. Test
// binaries run side by side, so each fills its own and the first rename wins.
func cached(kind, contents string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "keepup-testbed")
	sum := sha256.Sum256([]byte(contents))
	dir := filepath.Join(root, fmt.Sprintf("%s-%x", kind, sum[:6]))
	if exists(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(root, 0o750); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(root, "filling-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := fill(scratch); err != nil {
		return "", err
	}
	if err := os.Rename(scratch, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
