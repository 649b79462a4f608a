package checklist

import (
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/consumerconfig"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

// noteLifetime is several times the interval at which a member on our library rewrites its notes.
const noteLifetime = time.Minute

func (e *Evidence) partitions() []lag.Partition {
	return slices.DeleteFunc(slices.Clone(e.Group.Partitions), func(p lag.Partition) bool { return p.Abandoned })
}

// onLibrary asks for a fresh note on every commit, as a group may be halfway through a move from another client.
func (e *Evidence) onLibrary() (noted bool) {
	for _, p := range e.partitions() {
		if p.Committed != nil {
			if p.Detail == nil || p.Detail.Note == nil || e.Time.Sub(p.Detail.Note.WrittenAt) > noteLifetime {
				return false
			}
			noted = true
		}
	}
	return noted
}

func (e *Evidence) onStreams() bool { return e.Group.Type == lag.Streams || e.assignor() == "stream" }

// roster is empty too when the group could not be described.
func (e *Evidence) roster() []lag.Owner {
	if e.Group.Detail == nil {
		return nil
	}
	return e.Group.Detail.Members
}

func (e *Evidence) members() Line {
	partitions, members := e.partitions(), len(e.roster())
	owned := map[string]int{}
	for _, p := range partitions {
		if p.Owner != nil {
			owned[p.Owner.MemberID]++
		}
	}
	counts := show.Count(members, "member") + " for " + show.Count(len(partitions), "partition")
	switch {
	case e.Group.Detail == nil:
		return say(CannotTell, "The group could not be described: %s.", e.Group.Reason).fix("Run keepup access.")
	case members == 0 && e.Group.Status(e.Limit) == lag.StatusBehind:
		return say(Fail, "It has no members, and records have waited %s.", show.Seconds(*e.Group.LagSeconds)).fix("Start its consumers.")
	case members == 0:
		return say(Warn, "It has no members.").fix("Start its consumers, unless it is a job that assigns itself partitions.")
	case e.Group.Type == lag.Share:
		return say(Pass, "%s, which a share group's members read together.", counts)
	case members > len(partitions) && len(partitions) > 0:
		return say(Warn, "%s, so at least %d sit idle.", counts, members-len(partitions)).fix("Run at most %s, or add partitions.", show.Count(len(partitions), "member"))
	case e.Group.State != "Stable" || e.Group.Reason != "":
		return say(CannotTell, "%s, but the group is %s and who owns what is not known.", counts, e.Group.State).fix("Check again once it has settled.")
	case len(owned) < members && (e.assignor() != "range" || e.Group.Type != lag.Classic):
		return say(Warn, "%s, and %d own none.", counts, members-len(owned)).fix("Run no more members for a topic than it has partitions, unless they are standbys.")
	case len(owned) < members:
		return say(Warn, "%s, and %d own none.", counts, members-len(owned)).fix("%s", e.cooperativeFix()+" It also spreads all topics evenly.")
	case members == len(partitions):
		return say(Pass, "%s. More would sit idle: keepup plan says whether that is enough.", counts)
	default:
		return say(Pass, "%s, with room for %d more.", counts, len(partitions)-members)
	}
}

func (e *Evidence) rebalancing() Line {
	live := e.liveRebalancing()
	if e.Config == nil || e.onLibrary() || e.onStreams() || e.Group.Type == lag.Share {
		return live
	}
	configured := e.underEachClient(e.configuredRebalancing)
	switch {
	case live.Status == CannotTell || configured.Status == Fail:
		return configured
	case configured.Status == Warn && live.Status == Pass:
		configured.Evidence += " The running members are not."
		return configured
	default:
		return live
	}
}

func (e *Evidence) assignor() string {
	if len(e.roster()) == 0 {
		return ""
	}
	return e.Group.Detail.Assignor
}

func (e *Evidence) liveRebalancing() Line {
	switch assignor := e.assignor(); {
	case len(e.roster()) > 0 && e.Group.Type != lag.Classic:
		return say(Pass, "It uses the %s protocol, which pauses only the partitions that move.", e.Group.Type)
	case assignor == "":
		return say(CannotTell, "A group shows its assignor only while it has members and is stable.").fix("Start it, or give --consumer-config.")
	case assignor == "stream" || strings.Contains(assignor, "cooperative"):
		return say(Pass, "The %s assignor is cooperative: only the partitions that move are paused.", assignor)
	case slices.Contains([]string{"range", "roundrobin", "sticky"}, assignor):
		return say(Warn, "The %s assignor is eager: each member that joins or leaves stops every partition.", assignor).fix("%s", e.cooperativeFix())
	default:
		return say(CannotTell, "Whether the %s assignor is eager or cooperative is not known.", assignor).fix("See its documentation.")
	}
}

func (e *Evidence) cooperativeFix() string {
	if e.onLibrary() {
		return "Drop Config.Balancers once every member is on Keepup's library."
	}
	const java = "org.apache.kafka.clients.consumer.CooperativeStickyAssignor"
	assignors := e.spell(consumerconfig.Assignors)
	modern := " Or, from Kafka 4.0, set " + e.spell(consumerconfig.Protocol) + "=consumer and none of " + strings.Join(classicOnly, ", ") + "."
	// A member that shares no assignor with the running ones is refused.
	const twoDeploys = " If the members name an assignor now, first deploy with both listed."
	switch e.client() {
	case consumerconfig.Librdkafka:
		return "Set " + assignors + "=cooperative-sticky, with all members stopped: librdkafka cannot mix it with an eager assignor." + modern
	case "":
		return "Set " + assignors + " to cooperative-sticky in librdkafka, with all members stopped, or to " + java + " in Java." + twoDeploys + modern
	default:
		return "Set " + assignors + "=" + java + "." + twoDeploys + modern
	}
}

func (e *Evidence) staticMembership() Line {
	fix := "Set " + e.spell(consumerconfig.InstanceID) + " to a name that each instance keeps over a restart, such as its StatefulSet pod's."
	if e.onLibrary() {
		fix = "Set Config.InstanceID to a name that each instance keeps over a restart."
	}
	const cost = " A static member's partitions wait for it while it restarts, so keep that within the limit."
	members := e.roster()
	dynamic := len(slices.DeleteFunc(slices.Clone(members), func(m lag.Owner) bool { return m.InstanceID != "" }))
	switch {
	case e.Group.Type == lag.Share:
		return say(Pass, "A share group's members own no partitions, so a restart moves none.")
	case len(members) > 0 && dynamic == 0:
		return say(Pass, "Every member has a group.instance.id, so a quick restart causes no rebalance.")
	case len(members) > 0:
		return say(Warn, "No group.instance.id is set on %d of %s, so each restart causes two rebalances.", dynamic, show.Count(len(members), "member")).fix("%s", fix+cost)
	case e.Config == nil:
		return say(CannotTell, "It has no members to ask.").fix("Start it, or give --consumer-config.")
	}
	if s, given := e.Config.Settings[consumerconfig.InstanceID]; given {
		return say(CannotTell, "The config sets %s, but only running members show that each gets its own.", s.Key).fix("Start it.")
	}
	return say(Warn, "The config sets no group.instance.id, so each restart causes two rebalances.").fix("%s", fix+cost)
}
