module github.com/keepup-kafka/keepup/bench

go 1.26.0

require (
	github.com/keepup-kafka/keepup v0.0.0
	github.com/twmb/franz-go v1.22.4
)

require (
	github.com/klauspost/compress v1.20.5 // indirect
	github.com/pierrec/lz4/v4 v4.1.34 // indirect
	github.com/twmb/franz-go/pkg/kadm v1.20.0 // indirect
	github.com/twmb/franz-go/pkg/kfake v0.0.0-20260918054303-01f206a7e32c // indirect
	github.com/twmb/franz-go/pkg/kmsg v1.15.2 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)

replace github.com/keepup-kafka/keepup => ../
