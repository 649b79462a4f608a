package connect

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// frameworkFiles has one client's settings as each framework writes them. The words in braces are filled in.
var frameworkFiles = map[string]string{
	"Spring": `
server.ssl.key-store-password=other
server.ssl.key-store=classpath:web.p12
spring.datasource.password=other
spring.kafka.bootstrap-servers={brokers}
spring.kafka.client-id=shop
spring.kafka.properties.security.protocol=SASL_SSL
spring.kafka.properties.sasl.mechanism=PLAIN
spring.kafka.properties.sasl.jaas.config={jaas}
spring.kafka.properties.schema.registry.ssl.truststore.location=missing
spring.kafka.ssl.trust-store-location=file:{ca}`,
	"Spring with brackets": `
spring.kafka.bootstrapServers={brokers}
spring.kafka.consumer.security.protocol=SASL_SSL
spring.kafka.consumer.properties[sasl.jaas.config]={jaas}
spring.kafka.consumer.ssl.trustStoreLocation=file://{ca}`,
	"Spring's YAML": `
server:
  ssl: {enabled: true, key-store-password: other}
spring:
  kafka:
    bootstrap-servers:
      - {brokers}
    security:
      protocol: SASL_SSL
    ssl.trust-store-location: file:{ca}
    properties:
      "[sasl.jaas.config]": >-
        {jaas}`,
	"Spring Cloud Stream": `
spring.cloud.stream.kafka.binder.brokers={brokers}
spring.cloud.stream.kafka.binder.configuration.security.protocol=SASL_SSL
spring.cloud.stream.kafka.binder.configuration.sasl.jaas.config={jaas}
spring.cloud.stream.kafka.binder.configuration.ssl.truststore.location={ca}`,
	"Kafka Connect": `
bootstrap.servers={brokers}
consumer.security.protocol=SASL_SSL
consumer.sasl.jaas.config={jaas}
consumer.ssl.truststore.location={ca}
listeners.https.ssl.keystore.location=missing`,
	"a connector's JSON": `{"name": "sink", "config": {
	"consumer.override.bootstrap.servers": "{brokers}",
	"consumer.override.security.protocol": "SASL_SSL",
	"consumer.override.sasl.jaas.config": "{jaas}",
	"consumer.override.ssl.truststore.location": "{ca}"}}`,
	"Quarkus": `
quarkus.http.ssl.certificate.key-store-file=missing
kafka.bootstrap.servers={brokers}
%prod.kafka.security.protocol=SASL_SSL
mp.messaging.incoming.orders.sasl.jaas.config={jaas}
kafka.ssl.truststore.location={ca}`,
	"environment variables": `
export KAFKA_BOOTSTRAP_SERVERS={brokers}
KAFKA_SECURITY_PROTOCOL="SASL_SSL" # as in production
KAFKA_SASL_JAAS_CONFIG="{jaas}"
KAFKA_SSL_CA_LOCATION='{ca}'`,
	"variables in lower case": `
export kafka_bootstrap_servers="{brokers}"
kafka_security_protocol="SASL_SSL"
kafka_sasl_jaas_config="{jaas}"
kafka_ssl_ca_location='{ca}'`,
	"Flink's SQL": `
CREATE TABLE orders (id STRING) WITH (
  'properties.bootstrap.servers' = '{brokers}',
  'properties.security.protocol' = 'SASL_SSL',
  'properties.sasl.jaas.config' = "{jaas}",
  'properties.ssl.truststore.location' = '{ca}'
);`,
}

func TestAFrameworksFileConnectsWithItsSecurity(t *testing.T) {
	kafka := listen(t, testbed.SASLOverTLS)
	fill := strings.NewReplacer("{brokers}", kafka.brokers[0], "{ca}", kafka.caPath,
		"{jaas}", fmt.Sprintf("%s required username='%s' password='%s';", plainModule, testbed.PlainUser, testbed.PlainPassword))
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, file := range frameworkFiles {
		t.Run(name, func(t *testing.T) {
			text := fill.Replace(file)
			windows := strings.ReplaceAll(text, "\n", "\r\n")
			for _, saved := range []string{text, "\ufeff" + windows, must(utf16.String(windows))} {
				config := load(t, Flags{ConfigFile: writeFile(t, saved)})
				if config.String() != "SASL_SSL, PLAIN as "+testbed.PlainUser || config.clientID != "keepup" || len(config.Warnings) > 0 {
					t.Fatalf("got %s with the id %s, and the warnings %q", config, config.clientID, config.Warnings)
				}
				open(t, config)
			}
		})
	}
}

// loginUnder returns the lines of a PLAIN login whose keys have a prefix.
func loginUnder(prefix, user string) string {
	return prefix + "security.protocol=SASL_SSL\n" + prefix + plainJAAS + "username=" + user + " password=" + canary + ";\n"
}

var (
	mirrorMaker = "east.bootstrap.servers=east:1\n" + loginUnder("east.", "e") + "west.bootstrap.servers=west:1,west:2\n" + loginUnder("west.", "w")
	unresolved  = "%prod.kafka.bootstrap.servers=${BROKERS}\nkafka.bootstrap.servers=dev:1\n" + loginUnder("%prod.kafka.", "p")
	profiles    = "spring.kafka.bootstrap-servers=dev:1\n#---\nspring.kafka.bootstrap-servers=prod:1\n" + loginUnder("spring.kafka.properties.", "p")
)

func TestWhichOfAFilesClientsIsFollowed(t *testing.T) {
	tests := map[string]struct {
		file, brokers, override string
		want, warning           string
	}{
		"plain keys first":              {file: loginUnder("consumer.", "c") + loginUnder("", "plain"), want: "as plain", warning: "overrides consumer.sasl"},
		"a consumer's over common":      {file: loginUnder("kafka.consumer.", "c") + loginUnder("kafka.", "all"), want: "as c", warning: "overrides kafka.sasl"},
		"common over a producer's":      {file: loginUnder("kafka.producer.", "p") + loginUnder("kafka.", "all"), want: "as all", warning: "overrides kafka.producer"},
		"a producer's alone":            {file: loginUnder("producer.", "p"), want: "as p"},
		"the same twice":                {file: loginUnder("consumer.", "a") + loginUnder("admin.", "a"), want: "as a"},
		"-X over a prefixed key":        {file: loginUnder("kafka.", "a"), override: "sasl.username=x", want: "as x"},
		"-X with a prefix":              {file: loginUnder("", "a"), override: "consumer.sasl.username=x", want: "as x"},
		"-X turns security off":         {file: loginUnder("kafka.", "a"), override: "security.protocol=PLAINTEXT", want: "PLAINTEXT", warning: "has no SASL"},
		"the first cluster":             {file: mirrorMaker, brokers: "east:1", want: "as e"},
		"the second cluster":            {file: mirrorMaker, brokers: "WEST:2", want: "as w"},
		"a binder":                      {file: "a.kafka.binder.brokers=a\nb.kafka.binder.brokers=b\n" + loginUnder("a.kafka.binder.", "a") + loginUnder("b.kafka.binder.", "b"), brokers: "b", want: "as b"},
		"a placeholder's cluster":       {file: unresolved, brokers: "prod:1", want: "as p"},
		"a placeholder's stays its own": {file: unresolved, brokers: "dev:1", want: "PLAINTEXT", warning: "for another cluster"},
		"a consumer's placeholder":      {file: "bootstrap.servers=a\nconsumer.bootstrap.servers=${A}\n" + loginUnder("consumer.", "c"), brokers: "a", want: "as c"},
		"a profile":                     {file: profiles, brokers: "prod:1", want: "as p"},
		"a profile's stays its own":     {file: profiles, brokers: "dev:1", want: "PLAINTEXT", warning: "for another cluster"},
		"a web server's TLS":            {file: "kafka.bootstrap.servers=a\nserver.ssl.enabled=true\nserver.ssl.key-store-password=" + canary, want: "PLAINTEXT"},
		"a server's section":            {file: "bootstrap.servers=a\n[server.tls]\nenabled=true", want: "PLAINTEXT"},
		"a store of no known client":    {file: loginUnder("", "a") + "shop.ssl.truststore.location=ca", want: "as a", warning: "shop.ssl.truststore.location ("},
		"TLS of no known client":        {file: "bootstrap.servers=a\nnet.tls.enable=true", want: "PLAINTEXT", warning: "net.tls.enable ("},
		"switched off":                  {file: "kafka.bootstrap.servers=a\nkafka.ssl.enabled=false", want: "PLAINTEXT"},
		"empty mappings":                {file: "kafka:\n  bootstrap.servers: a\n  properties: {}\nserver:\n  ssl: {}", want: "PLAINTEXT"},
		"an unread key":                 {file: loginUnder("", "a") + "sasl.token=" + canary, want: "as a", warning: "sasl.token ("},
		"narrower TLS":                  {file: loginUnder("", "a") + "ssl.enabled.protocols=TLSv1.3", want: "as a", warning: "TLS 1.2 or later"},
		"another client's certificate": {
			file: loginUnder("", "a") + "consumer.security.protocol=SSL\nconsumer.ssl.keystore.location=missing", want: "as a", warning: "for another client",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			config := load(t, Flags{
				Brokers: []string{cmp.Or(test.brokers, "kafka.test")}, ConfigFile: writeFile(t, test.file), Properties: strings.Fields(test.override),
			})
			if !strings.HasSuffix(config.String(), test.want) {
				t.Errorf("got %s, want %s", config, test.want)
			}
			warnings := strings.Join(config.Warnings, "\n")
			if !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
				t.Errorf("warned %q, want %q", warnings, test.warning)
			}
		})
	}
}

func TestSecurityThatCannotBeUsedIsRefusedByName(t *testing.T) {
	const ssl = "kafka.security.protocol=SSL\n"
	tests := map[string]struct{ file, override, want string }{
		"two clusters":         {file: mirrorMaker, want: "more than one cluster, in east.bootstrap.servers ("},
		"two logins":           {file: loginUnder("a.", "a") + loginUnder("b.", "b"), want: "conflicts with b.sasl.jaas.config"},
		"a weaker plain key":   {file: "security.protocol=PLAINTEXT\n" + loginUnder("consumer.", "a"), want: "conflicts with consumer.security.protocol"},
		"a weaker consumer":    {file: ssl + "kafka.consumer.security.protocol=PLAINTEXT", want: "conflicts with kafka.security.protocol"},
		"a login, no protocol": {file: "sasl.username=a\nsasl.password=" + canary, want: "it is for SASL, but security.protocol is not set"},
		"a store, no protocol": {file: "spring.kafka.ssl.trust-store-location=ca", want: "it is for TLS, but security.protocol is not set"},
		"an inline CA":         {file: "ssl.ca.pem=" + canary, want: "it is for TLS"},
		"a misspelt protocol":  {file: "securty.protocol=SSL", want: "write it as security.protocol"},
		"a misspelt -X":        {override: "security.protocl=SSL", want: "-X number 1: Keepup does not read that key: write it as security.protocol"},
		"a misspelt store":     {file: ssl + "ssl.trustore.location=ca", want: "write it as ssl.truststore.location"},
		"Python's name":        {file: "security_protocol=SSL\nssl_cafile=ca", want: "write it as ssl.ca.location"},
		"a Spring bundle":      {file: ssl + "spring.kafka.ssl.bundle=kafka", want: "spring.kafka.ssl.bundle ("},
		"the class path":       {file: ssl + "kafka.ssl.trust-store-location=classpath:ca.jks", want: "inside the application"},
		"a placeholder":        {file: "spring.kafka.security.protocol=${PROTOCOL:SSL}", want: "placeholder"},
		"a switch":             {file: "kafka:\n  tls:\n    enabled: true", want: "kafka.tls.enabled ("},
		"KafkaJS":              {file: `{"ssl": true}`, want: "seems to ask for security"},
		"KafkaJS's options":    {file: `{"brokers": ["a:1"], "ssl": {}}`, want: "ssl ("},
		"empty TLS options":    {file: "kafka:\n  tls: {}", want: "kafka.tls ("},
		"options that are off": {file: `{"ssl": {"rejectUnauthorized": false}}`, want: "ssl.rejectUnauthorized ("},
		"a bare password":      {file: "KAFKA_PASSWORD=" + canary, want: "KAFKA_PASSWORD ("},
		"a section":            {file: "[sasl]\nuser=a", want: "line 1 seems to ask for security"},
		"a TOML table":         {file: "bootstrap.servers=a\n[kafka.tls]\nenabled = true", want: "line 2 seems to ask for security"},
		"a switch with a verb": {file: "[kafka]\nuse_ssl = true", want: "use_ssl ("},
		"a bare certificate":   {file: "KAFKA_BROKERS=a\nKAFKA_CA_CERT=ca.pem", want: "KAFKA_CA_CERT ("},
		"a bare store":         {file: "kafka.brokers=a\nkafka.trustStorePath=ca.jks", want: "kafka.trustStorePath ("},
		"a pod's variables":    {file: "env:\n- name: KAFKA_SECURITY_PROTOCOL\n  value: SSL", want: "seems to ask for security"},
		"a ConfigMap":          {file: "data:\n  client.properties: |\n    security.protocol=SSL", want: "seems to ask for security"},
		"XML":                  {file: `<entry key="security.protocol">SSL</entry>`, want: "line 1 seems to ask for security"},
		"a JAAS file":          {file: "KafkaClient {\n" + plainModule + " required\npassword=" + canary + ";\n};", want: "line 2) seems to ask"},
		"an open quote":        {file: plainHeader + "SASL_USERNAME=a\nSASL_PASSWORD=\"" + canary, want: "one pair of quotes"},
		"broken YAML":          {file: "kafka:\n  sasl.password: \"" + canary, want: "it is not YAML"},
		"endless settings":     {file: strings.Repeat(ssl, maxPrefixed+1), want: "more than 500 connection settings"},
		"after many others":    {file: strings.Repeat("server.ssl.x=1\n", 2*maxPrefixed) + "kafka.tls=true", want: "more than 500 security settings"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := Load(Flags{Brokers: anyBroker, ConfigFile: writeFile(t, test.file), Properties: strings.Fields(test.override)})
			wantError(t, err, test.want)
		})
	}
}
