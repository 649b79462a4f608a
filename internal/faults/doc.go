// Package faults holds only tests. They run keepup serve as a process, break Apache Kafka and the disk under it,
// and check all that it shows against the truth. docs/faults.md has the results.
package faults
