package show

import (
	"fmt"
	"strconv"
	"strings"
)

// Seconds writes a duration in its two largest units: 0.4s, 45s, 20m4s, 3h5m, 7d2h.
func Seconds(seconds float64) string {
	if seconds < 9.95 {
		return strings.TrimSuffix(strconv.FormatFloat(seconds, 'f', 1, 64), ".0") + "s"
	}
	const minute, hour, day = 60, 3600, 86400
	whole := int64(seconds + 0.5)
	pair := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprint(large, largeUnit)
		}
		return fmt.Sprintf("%d%s%d%s", large, largeUnit, small, smallUnit)
	}
	switch {
	case whole < minute:
		return fmt.Sprint(whole, "s")
	case whole < hour:
		return pair(whole/minute, "m", whole%minute, "s")
	case whole < day:
		return pair(whole/hour, "h", whole%hour/minute, "m")
	default:
		return pair(whole/day, "d", whole%day/hour, "h")
	}
}

// Number groups the digits of a count or an offset: 81,220.
func Number[T int | int32 | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes a number with a noun whose plural takes an s.
func Count[T int | int32 | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Percent writes a share of 1, and never rounds a part to none or to all.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share < 0.0995 || share > 0.99 && share < 0.9995:
		return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
	case share >= 0.9995 && share < 0.999999:
		return ">99.9%"
	default:
		return strconv.FormatFloat(100*share, 'f', 0, 64) + "%"
	}
}

// Bytes writes a size in powers of 1,000.
func Bytes(n int64) string {
	size, unit := float64(n), 0
	for ; size >= 999.5; unit++ {
		size /= 1000
	}
	digits := 0
	if unit > 0 && size < 9.95 {
		digits = 1
	}
	return strconv.FormatFloat(size, 'f', digits, 64) + " " + []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}[unit]
}
