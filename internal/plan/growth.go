package plan

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/keepup-kafka/keepup/internal/show"
)

// Year is the period of Assumptions.Growth.
const Year = 365 * 24 * time.Hour

const (
	longestSpan = 20 * Year
	mostGrowth  = 1000
)

var (
	periods = map[string]time.Duration{
		"d": 24 * time.Hour, "w": 7 * 24 * time.Hour, "mo": Year / 12, "y": Year, "": Year, "year": Year, "month": Year / 12, "week": 7 * 24 * time.Hour,
	}
	growthForm = regexp.MustCompile(`^\+?(\d+(?:\.\d+)?)(%|x)(?:/(year|month|week|y|mo|w))?$`)
	spanForm   = regexp.MustCompile(`^(\d+(?:\.\d+)?)(d|w|mo|y)$`)
)

// ParseGrowth returns what the input is multiplied by in a year.
func ParseGrowth(text string) (float64, error) {
	parts := growthForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New("give the growth in a year, such as 50% or 2x, or name the period, as in 5%/month")
	}
	factor, _ := strconv.ParseFloat(parts[1], 64) // too many digits give infinity, which is refused below
	if parts[2] == "%" {
		factor = 1 + factor/100
	}
	if factor = math.Pow(factor, Year.Hours()/periods[parts[3]].Hours()); factor < 1 || factor > mostGrowth {
		return 0, errors.New("give from 1x to 1000x a year")
	}
	return factor, nil
}

// ParseSpan reads a time that may be in days, weeks, months or years.
func ParseSpan(text string) (time.Duration, error) {
	span, err := show.ParseDuration(text)
	if parts := spanForm.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64)
		span, err = time.Duration(min(count*float64(periods[parts[2]]), 2*float64(longestSpan))), nil
	}
	if err != nil || span <= 0 || span > longestSpan {
		return 0, errors.New("give a time of up to 20 years, such as 2y, 18mo, 7d or 12h")
	}
	return span, nil
}
