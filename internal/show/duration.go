package show

import (
	"regexp"
	"strconv"
	"time"
)

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

// ParseDuration is time.ParseDuration with days too, as in 30d or 1d12h, so that what Seconds prints can be typed back.
func ParseDuration(text string) (time.Duration, error) {
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // four digits always fit
		text = strconv.Itoa(24*days) + "h" + parts[2]
	}
	return time.ParseDuration(text)
}
