package connect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxPrefixed bounds the work of comparing a file's clients with one another.
const maxPrefixed = 500

// prefixedSetting is a setting whose key is not the plain one: it has a prefix, or is in another style.
type prefixedSetting struct {
	setting
	name     name
	plainKey string
	scope    scope
}

// addPrefixed keeps a setting until the whole file is read, and it is known which client's settings to use.
func (s *settings) addPrefixed(v setting, plainKey string, in scope) {
	n := keys[plainKey].name
	// An application's client id would pass Keepup off as that application. An empty value is one that is not set.
	if n == clientID || v.value == "" && v.fault == "" && n != hostCheck {
		return
	}
	if len(s.prefixed) == maxPrefixed {
		s.err = cmp.Or(s.err, v.errorf("the file has more than %d connection settings with a prefix: give a file with one client's settings", maxPrefixed))
		return
	}
	if n == bootstrapServers || n == securityProtocol || strings.HasPrefix(plainKey, "sasl.") {
		if s.kafkaApplications == nil {
			s.kafkaApplications = map[scope]bool{}
		}
		s.kafkaApplications[in.application()] = true
	}
	v.layer = fromPrefixedKey
	if v.form == filePath {
		v.readAsResource()
	}
	s.prefixed = append(s.prefixed, prefixedSetting{setting: v, name: n, plainKey: plainKey, scope: in})
}

// readAsResource reads the forms that Spring gives to a path.
func (v *setting) readAsResource() {
	if strings.HasPrefix(v.value, "classpath:") {
		v.fault = "classpath: names a file inside the application: give its path on this machine, here or with -X"
	}
	v.value = strings.TrimPrefix(strings.TrimPrefix(v.value, "file://"), "file:")
}

// usePrefixed fills in the settings that neither a plain key nor -X gives, from the keys for the chosen cluster.
func (s *settings) usePrefixed(choice clusterChoice) {
	candidates := s.candidates(choice)
	s.refuseWeakerProtocol(candidates)

	winners := map[name]prefixedSetting{}
	separate := s.separateClients(candidates)
	for _, p := range candidates {
		winner, hasWinner := winners[p.name]
		current := s.values[p.name]
		switch {
		case current.layer == fromOverride, current.layer != 0 && sameValue(p.name, current, p.setting):
		case p.name == bootstrapServers && current.layer != 0: // any list of the chosen cluster will do
		case hasWinner && choice.rank(winner.scope) == choice.rank(p.scope):
			s.setConflict(p)
		case current.layer != 0:
			s.warnf("%s overrides %s", current, p.setting)
		case separate[p.scope]:
			s.warnf("%s is ignored: it is for another client, and the file has a full set of settings without it", p.setting)
		default:
			winners[p.name] = p
			s.values[p.name] = p.setting
		}
	}
	if len(choice.others) > 0 && !s.has(securityProtocol) && s.prefixedAskForSecurity() {
		s.warnf("the file gives no security.protocol for these brokers: its security settings are for another cluster")
	}
}

// candidates returns the settings that hold for the chosen cluster, the strongest claim first.
func (s *settings) candidates(choice clusterChoice) []prefixedSetting {
	var candidates []prefixedSetting
	for _, p := range s.prefixed {
		isOtherList := slices.ContainsFunc(choice.others, func(other cluster) bool { return other.source == p.setting })
		if isOtherList || !s.isKafkaClient(p.scope) || !choice.covers(p.scope) {
			continue
		}
		repeated := slices.IndexFunc(candidates, func(old prefixedSetting) bool { return old.key == p.key && old.scope == p.scope })
		if repeated < 0 {
			candidates = append(candidates, p)
			continue
		}
		if old := candidates[repeated]; old.value != p.value {
			s.warnf("%s overrides %s", p.setting, old.setting)
		}
		candidates[repeated] = p
	}
	ranks := map[scope]int{}
	for _, p := range candidates {
		ranks[p.scope] = choice.rank(p.scope)
	}
	slices.SortStableFunc(candidates, func(a, b prefixedSetting) int { return cmp.Compare(ranks[b.scope], ranks[a.scope]) })
	return candidates
}

// separateClients returns the scopes that must not add to the settings: those with a protocol of their own, beside
// plain keys that are complete or, for a producer, beside any better claim. Kafka Connect's file is like that.
func (s *settings) separateClients(candidates []prefixedSetting) map[scope]bool {
	plain := s.values[securityProtocol]
	plainIsComplete := s.has(trustStore) || s.has(privateKey)
	if protocol(strings.ToUpper(plain.value)).hasSASL() {
		plainIsComplete = s.has(jaasConfig) || s.has(password) || s.has(oauthSecret)
	}
	plainIsComplete = plainIsComplete && plain.layer == fromFile

	separate := map[scope]bool{}
	hasBetterClaim := false
	for _, p := range candidates {
		if p.name != securityProtocol {
			continue
		}
		isProducer := p.scope.role() == writingRole
		separate[p.scope] = plainIsComplete || isProducer && hasBetterClaim
		hasBetterClaim = hasBetterClaim || !isProducer
	}
	return separate
}

// refuseWeakerProtocol keeps any rule of precedence from dropping TLS or SASL that the file asks for on this cluster.
func (s *settings) refuseWeakerProtocol(candidates []prefixedSetting) {
	winner := s.values[securityProtocol]
	if winner.layer == fromOverride {
		return
	}
	for _, p := range candidates {
		if p.name != securityProtocol {
			continue
		}
		winner = cmp.Or(winner, p.setting)
		given := protocol(strings.ToUpper(winner.value))
		asked := protocol(strings.ToUpper(p.value))
		if asked.hasTLS() && !given.hasTLS() || asked.hasSASL() && !given.hasSASL() {
			s.err = cmp.Or(s.err, winner.errorf("%s", conflictWith(p)))
		}
	}
}

// setConflict makes the setting an error if it is ever needed.
func (s *settings) setConflict(rival prefixedSetting) {
	current := s.values[rival.name]
	current.fault = conflictWith(rival)
	s.values[rival.name] = current
}

func conflictWith(rival prefixedSetting) string {
	return fmt.Sprintf("it conflicts with %s: remove one of them, or choose with -X %s=VALUE", rival.setting, rival.plainKey)
}

func sameValue(n name, a, b setting) bool {
	if n == securityProtocol || n == mechanism {
		return strings.EqualFold(a.value, b.value)
	}
	return a.value == b.value
}
