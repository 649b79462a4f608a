package testbed

import (
	"fmt"
	"strings"
)

// The one account for SASL PLAIN, whose users live in the broker's config. It is a super user.
const (
	PlainUser     = "plain-user"
	PlainPassword = "plain-password"
)

func (a *Apache) listeners() []Listener {
	if a.options.Secure {
		return []Listener{Plaintext, controller, SASLOverTLS, SASLPlaintext, MutualTLS}
	}
	return []Listener{Plaintext, controller}
}

func (a *Apache) serverProperties(n *node) string {
	var voters, listeners, protocols []string
	for _, voter := range a.nodes {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.id, voter.addresses[controller]))
	}
	for _, listener := range a.listeners() {
		protocol := listener
		if listener == controller {
			protocol = Plaintext
		}
		listeners = append(listeners, fmt.Sprintf("%s://%s", listener, n.addresses[listener]))
		protocols = append(protocols, fmt.Sprintf("%s:%s", listener, protocol))
	}
	lines := []string{
		"process.roles=broker,controller",
		fmt.Sprint("node.id=", n.id),
		"log.dirs=" + n.dir + "/data",
		"listeners=" + strings.Join(listeners, ","),
		"listener.security.protocol.map=" + strings.Join(protocols, ","),
		"controller.listener.names=CONTROLLER",
		"controller.quorum.voters=" + strings.Join(voters, ","),
		"auto.create.topics.enable=false",
		fmt.Sprint("default.replication.factor=", len(a.nodes)),

		// Groups form and change in moments.
		"group.initial.rebalance.delay.ms=0",
		"group.min.session.timeout.ms=1000",
		"group.consumer.min.session.timeout.ms=1000",
		"group.consumer.min.heartbeat.interval.ms=100",
		"group.consumer.heartbeat.interval.ms=200",
		"group.share.min.heartbeat.interval.ms=100",
		"group.share.heartbeat.interval.ms=200",
		"group.streams.min.heartbeat.interval.ms=100",
		"group.streams.heartbeat.interval.ms=200",

		// Thousands of partitions fit, and compaction comes soon.
		"log.index.size.max.bytes=131072",
		"log.cleaner.dedupe.buffer.size=4194304",
		"log.cleaner.backoff.ms=200",
	}
	for _, internal := range []string{"offsets.topic", "transaction.state.log", "share.coordinator.state.topic"} {
		lines = append(lines, fmt.Sprint(internal, ".replication.factor=", len(a.nodes)), internal+".num.partitions=3")
	}
	minISR := len(a.nodes)/2 + 1
	lines = append(lines,
		fmt.Sprint("min.insync.replicas=", minISR),
		fmt.Sprint("transaction.state.log.min.isr=", minISR),
		fmt.Sprint("share.coordinator.state.topic.min.isr=", minISR),
	)
	if a.options.Secure {
		lines = append(lines, a.securityProperties()...)
	}
	if a.options.TieredVersion != "" {
		lines = append(lines, tieredProperties(n)...)
	}
	return strings.Join(append(lines, a.options.Properties...), "\n") + "\n"
}

func (a *Apache) securityProperties() []string {
	broker := a.CA.Issue("broker")
	inline := func(pem []byte) string { return strings.ReplaceAll(string(pem), "\n", `\n`) }
	lines := []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS;User:" + PlainUser,
		"ssl.keystore.type=PEM",
		"ssl.keystore.key=" + inline(broker.KeyPEM),
		"ssl.keystore.certificate.chain=" + inline(broker.CertPEM),
		"ssl.truststore.type=PEM",
		"ssl.truststore.certificates=" + inline(a.CA.CertPEM),
		"listener.name.ssl.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
	}
	const security = "org.apache.kafka.common.security."
	logins := map[string]string{
		"plain":         fmt.Sprintf("plain.PlainLoginModule required user_%s=%q;", PlainUser, PlainPassword),
		"scram-sha-256": "scram.ScramLoginModule required;",
		"scram-sha-512": "scram.ScramLoginModule required;",
		// Kafka's default validator takes unsigned JWTs.
		"oauthbearer": `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
	}
	for _, listener := range []string{"sasl_ssl", "sasl_plaintext"} {
		for mechanism, login := range logins {
			lines = append(lines, fmt.Sprintf("listener.name.%s.%s.sasl.jaas.config=%s%s", listener, mechanism, security, login))
		}
	}
	return lines
}
