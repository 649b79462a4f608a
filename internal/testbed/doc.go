// Package testbed gives tests and benchmarks a Kafka cluster on loopback.
//
// A test is written once against [Kafka] or [Secure]. It runs on the embedded
// kfake broker by default, and on Apache Kafka when KEEPUP_TEST_KAFKA=apache.
// In that mode a broker that cannot start fails the test; nothing is skipped.
package testbed
