// Package chaos tests the consumer library's guarantees from outside, on real processes that are
// killed, frozen and starved of brokers. It holds only tests.
//
// Every handler notes the start and the end of each call in a ledger. Afterwards a checker compares
// the ledger with the source topic and the dead-letter topic, and a transform's output with its source.
// The ledger and the checkers are in package chaos and import nothing of the library; what drives
// the library is in package chaos_test.
//
//	go test ./internal/chaos                              # the checker, and consumers broken on purpose
//	KEEPUP_TEST_KAFKA=apache go test -v ./internal/chaos  # also each fault once, and the move from Java
//	KEEPUP_TEST_KAFKA=apache go test -v ./internal/chaos -run TestChaos -timeout 30m -long
//
// -seed repeats a run's faults and traffic, though not its timing. -artifacts keeps ledgers and logs.
package chaos
