package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// MaxInflatedBytes is the largest batch whose records are read. It is also the most that a decoder
	// may hold at once: a zstd window, or a whole batch in a format that cannot be streamed.
	MaxInflatedBytes = 64 << 20
	// A batch up to smallBatchBytes is inflated once. A larger one is inflated twice, first only to measure it.
	smallBatchBytes = 2 << 20
	// A decoder that needs more than largeDecoderBytes is not kept for the next batch.
	largeDecoderBytes = 8 << 20
	// snappyRatio is the most that snappy can compress.
	snappyRatio = 22
	// maxMessageSetBytes bounds the formats from before Kafka 0.11, whose records are all decoded at once.
	maxMessageSetBytes = 8 << 20
)

var errTooLarge = fmt.Errorf("it inflates to more than %d MiB", MaxInflatedBytes>>20)

// largeDecoder lets the process run one large decoder at a time, however many scanners it has.
var largeDecoder sync.Mutex

// inflater opens a batch's records as a stream, keeping each codec's decoder for the next batch.
type inflater struct {
	whole  kgo.Decompressor
	source bytes.Reader
	small  bytes.Buffer
	gzip   gzip.Reader
	lz4    *lz4.Reader
	zstd   *zstd.Decoder
}

func (f *inflater) open(data []byte, codec kgo.CompressionCodecType) (_ io.Reader, err error) {
	f.source.Reset(data)
	switch codec {
	case kgo.CodecGzip:
		return &f.gzip, f.gzip.Reset(&f.source)
	case kgo.CodecLz4:
		if f.lz4 == nil {
			f.lz4 = lz4.NewReader(nil)
		}
		f.lz4.Reset(&f.source)
		return f.lz4, nil
	case kgo.CodecZstd:
		if f.zstd == nil {
			// With a concurrency of one it starts no goroutine, and so needs no closing.
			f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxInflatedBytes))
			if err != nil {
				return nil, err
			}
		}
		return f.zstd, f.zstd.Reset(&f.source)
	default: // uncompressed, or snappy, whose blocks decode only whole
		data, err = f.whole.Decompress(data, codec)
		f.source.Reset(data)
		return &f.source, err
	}
}

// openMeasured is open for a batch that must inflate without error, and to no more than MaxInflatedBytes.
// Knowing that first makes a batch readable or not as a whole, wherever in it a reader starts.
func (f *inflater) openMeasured(data []byte, codec kgo.CompressionCodecType) (stream io.Reader, size int64, err error) {
	stream, err = f.open(data, codec)
	if err != nil {
		return nil, 0, explainInflation(err)
	}
	if stream == &f.source {
		if f.source.Size() > MaxInflatedBytes {
			return nil, 0, errTooLarge
		}
		return stream, f.source.Size(), nil
	}
	f.small.Reset()
	size, err = f.small.ReadFrom(io.LimitReader(stream, smallBatchBytes))
	if err != nil {
		return nil, 0, explainInflation(err)
	}
	if size < smallBatchBytes {
		return &f.small, size, nil
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(stream, MaxInflatedBytes+1-size))
	if err != nil {
		return nil, 0, explainInflation(err)
	}
	if size+rest > MaxInflatedBytes {
		return nil, 0, errTooLarge
	}
	stream, err = f.open(data, codec)
	return stream, size + rest, err
}

func explainInflation(err error) error {
	if errors.Is(err, kgo.ErrMaxDecompress) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errTooLarge
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) {
		return fmt.Errorf("its zstd window is more than %d MiB", MaxInflatedBytes>>20)
	}
	return fmt.Errorf("it does not decompress: %w", err)
}

// needsLargeDecoder reports whether opening a batch may take more than largeDecoderBytes.
func needsLargeDecoder(data []byte, codec kgo.CompressionCodecType) bool {
	switch codec {
	case kgo.CodecSnappy:
		return len(data) > largeDecoderBytes/snappyRatio
	case kgo.CodecZstd:
		var header zstd.Header
		if header.Decode(data) != nil {
			return false
		}
		return header.WindowSize > largeDecoderBytes || header.SingleSegment && header.FrameContentSize > largeDecoderBytes
	default:
		return false
	}
}

// messageSetInflater is the decompressor for the formats from before Kafka 0.11.
type messageSetInflater struct{ *inflater }

func (f messageSetInflater) Decompress(data []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	stream, err := f.open(data, codec)
	if err != nil {
		return nil, explainInflation(err)
	}
	inflated, err := io.ReadAll(io.LimitReader(stream, maxMessageSetBytes+1))
	if len(inflated) > maxMessageSetBytes {
		return nil, fmt.Errorf("it inflates to more than %d MiB, in a format from before Kafka 0.11", maxMessageSetBytes>>20)
	}
	return inflated, err
}
