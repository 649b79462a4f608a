package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/notify"
)

const version = "1"

// file fills a config from the YAML file.
type file struct {
	*reader
	*Config
	given           map[string]value // the keys at the top
	clusterPatterns []value          // to check once the clusters are known
	notedNodes      map[*yaml.Node]bool
}

func (f *file) read(data []byte) {
	node, err := parseYAML(data)
	if err != nil {
		f.problems = append(f.problems, fmt.Errorf("%s:%d: %s", f.path, faultyLine(data, err), explainSyntax(err)))
		return
	}
	if node == nil { // as a file is while it is being saved
		f.problems = append(f.problems, fmt.Errorf("%s:1: the file has no settings: start it with version: %s", f.path, version))
		return
	}
	top := value{f.reader, node, "the file", node.Line}
	if f.checkVersion(top); f.err() != nil {
		return
	}
	var defaults overrides
	known := fields{
		"version":            func(value) {},
		"clusters":           f.readClusters,
		"groups":             f.readRules,
		"mutes":              func(v value) { v.each(f.readMute) },
		"receivers":          f.readReceivers,
		"interval":           duration(&f.Interval, minInterval),
		"read_budget":        size(&f.ReadBudget),
		"redact_keys":        boolean(&f.RedactKeys),
		"external_url":       text(&f.Notify.ExternalURL),
		"heartbeat_url":      hidden(&f.Notify.HeartbeatURL),
		"heartbeat_interval": duration(&f.Notify.HeartbeatInterval, minInterval),
		"history":            func(v value) { v.mapping(fields{"retention": duration(&f.Retention, time.Hour)}) },
	}
	maps.Copy(known, defaults.fields())
	f.notedNodes = map[*yaml.Node]bool{}
	f.given = top.mapping(known)
	f.noteGroupKeys(f.given["groups"])
	defaults.apply(&f.Defaults)
	if f.err() == nil {
		top.blame(f.given, f.Notify.Validate())
	}
}

// checkVersion comes first, because a later version's keys would all look like mistakes.
func (f *file) checkVersion(top value) {
	if top.node.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(top.node.Content, 2) {
		if pair[0].Value == "version" && pair[1].Value != version {
			top.child("version", pair[0].Line, pair[1]).failf("this keepup reads version %s: write that, or upgrade keepup", version)
		}
	}
}

func (f *file) readClusters(list value) {
	names := map[string]int{}
	list.each(func(v value) {
		c := Cluster{place: v.place()}
		v.mapping(fields{
			"name":           uniqueName(&c.Name, names),
			"brokers":        listOf(&c.Connection.Brokers, text),
			"command_config": text(&c.Connection.ConfigFile),
			"properties":     properties(&c.Connection.Properties),
			"groups":         listOf(&c.Groups, f.noted(ofGroups, pattern)),
			"exclude_groups": listOf(&c.ExcludeGroups, f.noted(ofOthers, exclusion)),
			"topics":         listOf(&c.Topics, f.noted(ofOthers, pattern)),
			"exclude_topics": listOf(&c.ExcludeTopics, f.noted(ofOthers, exclusion)),
			"no_read":        boolean(&c.NoRead),
		}, "name")
		c.Connection.ConfigFile = f.resolve(c.Connection.ConfigFile)
		f.Clusters = append(f.Clusters, c)
	})
}

func properties(into *[]string) func(value) {
	return func(v value) {
		v.pairs("client settings as key: value lines", func(key, item value) {
			name, setting := key.node.Value, ""
			if !connect.IsKey(name) {
				key.failf("Keepup does not read this client setting: check its spelling, or remove it")
				return
			}
			secret(&setting)(item)
			if strings.HasSuffix(name, ".location") && setting != "probe" { // librdkafka's word for the system's store
				setting = v.resolve(setting)
			}
			*into = append(*into, name+"="+setting)
		})
	}
}

func (f *file) readMute(v value) {
	mute := alert.Mute{ID: fmt.Sprint("config-", len(f.Mutes)+1), FromConfig: true}
	given := v.mapping(fields{
		"cluster": f.clusterPattern(&mute.Cluster), "group": f.noted(ofGroups, pattern)(&mute.Group),
		"reason": text(&mute.Reason), "until": instant(&mute.Until),
	})
	if given["cluster"].node == nil && given["group"].node == nil && f.err() == nil {
		v.failf(`give a group or a cluster; group: "*" mutes everything`)
	}
	f.Mutes = append(f.Mutes, mute)
}

func (f *file) readReceivers(list value) {
	names := map[string]int{}
	list.each(func(v value) {
		var r notify.Receiver
		before := len(f.problems)
		given := v.mapping(fields{
			"name": uniqueName(&r.Name, names), "kind": text(&r.Kind), "min_severity": text(&r.MinSeverity),
			"url": hidden(&r.URL), "routing_key": hidden(&r.RoutingKey), "bearer_token": hidden(&r.BearerToken),
			"headers":  headers(&r.Headers),
			"clusters": listOf(&r.Clusters, f.clusterPattern), "groups": listOf(&r.Groups, f.noted(ofReceiversGroups, pattern)),
			"include_keys_and_errors": boolean(&r.IncludeKeysAndErrors),
		})
		if len(f.problems) == before {
			v.blame(given, r.Validate())
		}
		f.Notify.Receivers = append(f.Notify.Receivers, r)
	})
}

func headers(into *map[string]notify.Secret) func(value) {
	return func(v value) {
		*into = map[string]notify.Secret{}
		v.pairs("HTTP headers as Name: value lines", func(key, item value) {
			var content notify.Secret
			hidden(&content)(item)
			(*into)[key.node.Value] = content
		})
	}
}

func hidden(into *notify.Secret) func(value) {
	return func(v value) {
		var plain string
		secret(&plain)(v)
		*into = notify.NewSecret(strings.TrimSpace(plain))
	}
}

// blame puts a fault that notify found on its key's line, or on the mapping's if the key is missing.
func (v value) blame(given map[string]value, err error) {
	if fault, ok := errors.AsType[*notify.FieldError](err); ok {
		if at, found := given[fault.Field]; found {
			v = at
		}
		v.key = fault.Field
		v.failf("%s", fault.Problem)
	}
}

func (f *file) clusterPattern(into *string) func(value) {
	return func(v value) {
		pattern(into)(v)
		f.clusterPatterns = append(f.clusterPatterns, v)
	}
}

// checkClusterPatterns catches a slip that would lose a limit or a page without a word.
func (f *file) checkClusterPatterns() {
	names := f.ClusterNames()
	for _, v := range f.clusterPatterns {
		if !slices.ContainsFunc(names, lag.Select(v.node.Value).Matches) {
			v.failf("matches no cluster: the clusters are %s", strings.Join(names, ", "))
		}
	}
}
