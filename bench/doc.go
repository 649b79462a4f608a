// Package bench measures Keepup beside its peers on Apache Kafka. It is a module
// of its own so that no rival client enters the product's dependencies.
// docs/performance.md has the method and the figures.
package bench
