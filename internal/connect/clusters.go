package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/show"
)

// cluster is a list of brokers in a file. One for MirrorMaker, or with several profiles, has more than one.
type cluster struct {
	scope     scope
	source    setting
	addresses []string
}

// clusterChoice splits a file's clusters into those that are the one to connect to, and the others.
type clusterChoice struct {
	chosen []cluster
	others []cluster
}

// covers reports whether a scope's settings hold for the chosen cluster, and are not another's.
func (c clusterChoice) covers(in scope) bool {
	for _, other := range c.others {
		chosenInherits := slices.ContainsFunc(c.chosen, func(chosen cluster) bool { return chosen.scope.inheritsFrom(other.scope) })
		if in.inheritsFrom(other.scope) && !chosenInherits {
			return false
		}
	}
	return true
}

// rank says whose value wins: that of the chosen cluster's own keys over those that it inherits, and then by role.
func (c clusterChoice) rank(in scope) int {
	depth := 0
	for _, chosen := range c.chosen {
		if len(c.others) > 0 && in.inheritsFrom(chosen.scope) {
			depth = max(depth, len(chosen.scope.words()))
		}
	}
	return depth*roleCount + in.role()
}

// chooseCluster goes by the brokers on the command line, or else by the plain bootstrap.servers.
// It never guesses, since that could send one cluster's password to another.
func (s *settings) chooseCluster(flags Flags) (clusterChoice, error) {
	clusters := s.clusters()
	if len(clusters) == 0 {
		return clusterChoice{}, nil
	}
	if only := choose(clusters, clusters[0].addresses); len(only.others) == 0 {
		return only, nil
	}
	wanted := commandLineBrokers(s, flags)
	if matching := choose(clusters, addressesOf(wanted.value)); len(matching.chosen) > 0 {
		return matching, nil
	}
	switch {
	case wanted.value == "" && s.plainBrokers.value != "":
		return choose(clusters, addressesOf(s.plainBrokers.value)), nil
	case wanted.value != "" && (s.has(securityProtocol) || !s.prefixedAskForSecurity()):
		return choose(clusters, addressesOf(s.plainBrokers.value)), nil
	}
	var sources []string
	for _, c := range clusters {
		sources = append(sources, c.source.String())
	}
	return clusterChoice{}, fmt.Errorf("the file describes more than one cluster, in %s: %w", show.List(sources), errChooseCluster)
}

// withUnresolvedClusters counts a list such as ${PROD_BROKERS} as another cluster when the brokers in use are
// written out elsewhere in the file. Otherwise production's password would be sent to the file's test cluster.
func (s *settings) withUnresolvedClusters(choice clusterChoice, flags Flags) clusterChoice {
	inUse := choice.chosen
	if wanted := commandLineBrokers(s, flags); wanted.value != "" {
		inUse = choose(inUse, addressesOf(wanted.value)).chosen
	}
	if len(inUse) == 0 {
		return choice
	}
	for _, p := range s.prefixed {
		if p.name != bootstrapServers || len(addressesOf(p.value)) > 0 {
			continue
		}
		sameApplication := slices.ContainsFunc(inUse, func(c cluster) bool { return c.scope.withoutRole() == p.scope.withoutRole() })
		if !sameApplication {
			choice.others = append(choice.others, cluster{scope: p.scope, source: p.setting})
		}
	}
	return choice
}

var errChooseCluster = errors.New("choose one by giving --brokers one of its addresses, as the file has it")

// clusters leaves out a list that is not addresses, such as a placeholder, since it could stand for any cluster.
func (s *settings) clusters() []cluster {
	var clusters []cluster
	add := func(in scope, source setting) {
		if addresses := addressesOf(source.value); len(addresses) > 0 {
			clusters = append(clusters, cluster{in, source, addresses})
		}
	}
	add("", s.plainBrokers)
	for _, p := range s.prefixed {
		if p.name == bootstrapServers {
			add(p.scope, p.setting)
		}
	}
	return clusters
}

func (s *settings) prefixedAskForSecurity() bool {
	return slices.ContainsFunc(s.prefixed, func(p prefixedSetting) bool {
		return p.name != bootstrapServers && s.isKafkaClient(p.scope) && !strings.EqualFold(p.value, "PLAINTEXT")
	})
}

func choose(clusters []cluster, addresses []string) clusterChoice {
	wanted := map[string]bool{}
	for _, address := range addresses {
		wanted[address] = true
	}
	var choice clusterChoice
	for _, c := range clusters {
		if slices.ContainsFunc(c.addresses, func(address string) bool { return wanted[address] }) {
			choice.chosen = append(choice.chosen, c)
		} else {
			choice.others = append(choice.others, c)
		}
	}
	return choice
}

// addressesOf returns a list's addresses in one form, to compare, or nil if it is not a list of addresses.
func addressesOf(list string) []string {
	addresses, _, err := parseBrokers(setting{value: strings.ToLower(list)})
	if err != nil {
		return nil
	}
	return addresses
}
