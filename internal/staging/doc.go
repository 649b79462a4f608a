// Package staging proves the diagnosis on real incidents. It holds only tests.
//
// A scenario stages one cause of lag, two at once, or a healthy case that looks like one, with real
// producers and with Java, librdkafka and Go consumers on Apache Kafka. A run is a scenario and a seed,
// which draws its client, protocol, rates, sizes, intervals and severity, though not its timing. Each run
// is recorded as a detailed collector saw it every 2 s, and the recordings are the regression suite.
//
//	go test ./internal/staging -v -run TestReplay                # scores them; prints the confusion tables
//	go test ./internal/staging -v -run TestDump -dump hot_key/2  # one run, sweep by sweep
//	KEEPUP_TEST_KAFKA=apache go test ./internal/staging          # also stages every scenario once, live
//	KEEPUP_TEST_KAFKA=apache go test ./internal/staging -run TestStage -timeout 1h -record testdata/holdout -seeds 101,102
//	KEEPUP_TEST_KAFKA=apache go test ./internal/staging -run TestAdd -add reader_lost -record testdata/holdout -seeds 101,102
//
// The diagnosis is tuned on testdata/tuning. A recording in testdata/holdout that has guided a change
// belongs in tuning from then on, and a fresh seed takes its place.
//
// A file holds one seed: zstd-compressed JSON lines, one recording to a line.
package staging
