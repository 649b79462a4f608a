package cli

import (
	"fmt"
	"log/slog"

	"github.com/keepup-kafka/keepup/internal/show"
)

func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: shortenAttribute}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.Stderr, options))
}

// shortenAttribute keeps an endless name or list from flooding the log. A value that is short enough keeps its type.
func shortenAttribute(_ []string, attribute slog.Attr) slog.Attr {
	text := fmt.Sprint(attribute.Value.Any())
	if short := show.Shorten(text); short != text {
		return slog.String(attribute.Key, short)
	}
	return attribute
}
