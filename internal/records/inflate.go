package records

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// MaxInflatedBytes is the most that a decoder may hold at once: a zstd window,
// or a whole batch in a format that cannot be streamed.
const MaxInflatedBytes = 64 << 20

// inflater opens a batch's records as a stream, keeping each codec's decoder for the next batch.
type inflater struct {
	whole  kgo.Decompressor
	source bytes.Reader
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
