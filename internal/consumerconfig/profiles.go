package consumerconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// onlyFor is a key that no file can give. It has the profile that the name of a document's file ties it to.
const onlyFor = "\x00profile"

var springFileName = regexp.MustCompile(`^application(?:-(.+))?\.(yaml|yml|properties)$`)

type source struct{ path, profile string }

// sourcesOf returns the files that Spring Boot would read with this one, the weakest first, and the active profiles.
func sourcesOf(path string, profiles []string) (sources []source, active []string, err error) {
	named := springFileName.FindStringSubmatch(filepath.Base(path))
	if named == nil {
		return []source{{path: path}}, profiles, nil
	}
	if named[1] != "" && !slices.Contains(profiles, named[1]) {
		profiles = append(slices.Clone(profiles), named[1])
	}
	if _, err := os.Stat(path); err != nil {
		return nil, nil, err
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if parts := springFileName.FindStringSubmatch(entry.Name()); parts != nil && !entry.IsDir() {
			sources = append(sources, source{filepath.Join(filepath.Dir(path), entry.Name()), parts[1]})
		}
	}
	if len(sources) > mostFiles {
		return nil, nil, fmt.Errorf("there are more than %d application files beside %s: copy those that apply to a directory of their own", mostFiles, path)
	}
	rank := func(s source) int {
		if s.profile == "" {
			return -2
		}
		return slices.Index(profiles, s.profile)
	}
	// By name, .properties comes before .yaml and .yml, and it overrides them.
	slices.SortFunc(sources, func(a, b source) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.path, a.path)) })
	return sources, profiles, err
}

// withIncluded adds the profiles that spring.profiles.include and spring.profiles.group bring in.
func withIncluded(profiles []string, documents []document) []string {
	const include = "spring.profiles.include"
	lists := map[string][]string{} // by relaxed key
	for _, d := range documents {
		for key, value := range d {
			if loose := relaxed(key); strings.HasPrefix(loose, "spring.profiles.") {
				lists[loose] = append(lists[loose], strings.Split(value, ",")...)
			}
		}
	}
	profiles = slices.Clone(profiles)
	for i := 0; i < len(profiles) && len(profiles) < mostProfiles; i++ {
		group := relaxed("spring.profiles.group." + profiles[i])
		for _, name := range slices.Concat(lists[include], lists[group]) {
			name = strings.TrimSpace(name)
			if len(profiles) < mostProfiles && !slices.Contains(profiles, name) {
				profiles = append(profiles, name)
			}
		}
	}
	return profiles
}

const (
	mostProfiles = 50
	mostFiles    = 100
)

// isActive is not certain of a document for some profile while none has been named, nor of an expression or a platform.
func (d document) isActive(profiles []string) (applies, certain bool) {
	applies, certain = true, true
	for key, value := range d {
		switch loose := relaxed(key); {
		case loose == "spring.config.activate.oncloudplatform", strings.ContainsAny(value, "&|(") && isCondition(loose):
			certain = false
		case isCondition(loose) && len(profiles) == 0:
			certain = false
		case isCondition(loose):
			applies = applies && slices.ContainsFunc(strings.Split(value, ","), func(wanted string) bool {
				name, negated := strings.CutPrefix(strings.TrimSpace(wanted), "!")
				return slices.Contains(profiles, name) != negated
			})
		}
	}
	return applies, certain || !applies
}

func isCondition(key string) bool {
	return key == onlyFor || key == "spring.config.activate.onprofile" || key == "spring.profiles"
}
