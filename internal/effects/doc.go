// Package effects holds only tests: the contract that the inbox and the outbox
// meet on every database, and the proof that together they make an effect happen once.
//
// SQLite always runs. PostgreSQL and the proof run when KEEPUP_TEST_KAFKA=apache.
// They share a package so as to share one start of the broker.
package effects
