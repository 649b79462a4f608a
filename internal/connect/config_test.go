package connect

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/magiconair/properties"
	"pgregory.net/rapid"
)

const (
	plainHeader = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
	plainJAAS   = "sasl.jaas.config=" + plainModule + " required "
)

var anyBroker = []string{"kafka.test"}

// sent returns the user name and password that a PLAIN login sends.
func sent(t *testing.T, config *Config) string {
	t.Helper()
	_, message, err := config.login.mechanism.Authenticate(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(message[1:]), "\x00", "|")
}

func TestCredentialsAreReadAsTheirOwnClientReadsThem(t *testing.T) {
	const eventHubs = "Endpoint=sb://ns.test/;SharedAccessKeyName=Root;SharedAccessKey=a/b+c="
	jaasFile := writeFile(t, `/* two sections */ KafkaServer { x.Y required a="b"; };
KafkaClient {
  `+plainModule+` required // the client
  username="filed" password="in\\file";
};`)
	jaasOption := "-Xmx1g -Djava.security.auth.login.config=" + jaasFile + " -Dother=1"
	tests := map[string]struct {
		file, javaOptions string
		overrides         []string
		want, warning     string
	}{
		"double quotes":    {file: plainJAAS + `username="a" password="p w;=";`, want: "a|p w;="},
		"single quotes":    {file: plainJAAS + `username='a' password='p"w';`, want: `a|p"w`},
		"no quotes":        {file: plainJAAS + `username = a password = 1p-w!;`, want: "a|1p-w!"},
		"continued":        {file: plainJAAS + "\\\n  username=\"a\" \\\n\tpassword=\"p\";\n", want: "a|p"},
		"continued CRLF":   {file: plainJAAS + "\\\r\n  username=\"a\" \\\r\n  password=\"p\";\r\n", want: "a|p"},
		"Java escapes":     {file: plainJAAS + `username\="\u00e9" password\="p\\\\w\\"";`, want: `é|p\w"`},
		"stray backslash":  {file: plainJAAS + `username="a" password="p\w";`, want: "a|pw", warning: "a backslash is dropped"},
		"half-escaped":     {file: plainJAAS + `username="a" password="p\\w";`, want: "a|pw", warning: "a backslash is dropped"},
		"Event Hubs":       {file: plainJAAS + `username="$ConnectionString" password="` + eventHubs + `";`, want: "$ConnectionString|" + eventHubs},
		"Event Hubs kcat":  {file: "sasl.username=$ConnectionString\nsasl.password=" + eventHubs, want: "$ConnectionString|" + eventHubs},
		"shaded module":    {file: "sasl.jaas.config=kafkashaded." + plainModule + " required username=a password=p;", want: "a|p"},
		"kcat backslashes": {file: `sasl.password=p\n\\w\u\` + "\n" + `sasl.username=CORP\tom`, want: `CORP\tom|p\n\\w\u\`},
		"kcat escapes":     {file: "sasl.username=a\n" + `sasl.password=p\=`, want: "a|p=", warning: "as kcat does"},
		"spaces":           {file: "  sasl.username = a \t\nsasl.password : p#w  \n", want: "a|p#w"},
		"comments":         {file: "sasl.username=a\n# old \\\nsasl.password=p\n!sasl.password=q\n[consumer]", want: "a|p"},
		"quoted":           {file: "sasl.username=a\nsasl.password=\"p\"", want: `a|"p"`, warning: "the quotes are part"},
		"trailing comment": {file: "sasl.username=a\nsasl.password=p # new", want: "a|p # new", warning: "a line of its own"},
		"set twice":        {file: "sasl.username=a\nsasl.password=" + canary + "\nsasl.password=q", want: "a|q", warning: "line 5) overrides"},
		"both spellings":   {file: "sasl.password=q\n" + plainJAAS + "username=a password=p;", want: "a|q", warning: "overrides password in"},
		"unrelated keys": {
			file: "sasl.username=a\nsasl.password=p\ngroup.id=${GROUP}\nx=\\u\xe9\nlist=a,\\\n sasl.password=q", want: "a|p",
		},
		"-X over JAAS": {
			file: plainJAAS + `username=a password="${env:PASSWORD}";`, overrides: []string{`sasl.password=q\t `}, want: `a|q\t `,
		},
		"-X JAAS over kcat": {
			file: "sasl.username=a\nsasl.password=p", overrides: []string{plainJAAS + "username=b password=q;"}, want: "b|q",
		},
		"-X unknown":         {file: "sasl.username=a\nsasl.password=p", overrides: []string{canary + "=="}, want: "a|p", warning: "-X number 1"},
		"KAFKA_OPTS":         {javaOptions: jaasOption, want: `filed|in\file`},
		"KAFKA_OPTS quoted":  {javaOptions: `-Djava.security.auth.login.config="file:` + jaasFile + `"`, want: `filed|in\file`},
		"config before OPTS": {file: plainJAAS + "username=a password=p;", javaOptions: jaasOption + "-missing", want: "a|p"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			config := load(t, Flags{
				Brokers: anyBroker, ConfigFile: writeFile(t, "\ufeff"+plainHeader+test.file),
				Properties: test.overrides, JavaOptions: test.javaOptions,
			})
			if got := sent(t, config); got != test.want {
				t.Errorf("sent %q, want %q", got, test.want)
			}
			warnings := strings.Join(config.Warnings, "\n")
			if !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
				t.Errorf("warned %q, want %q", warnings, test.warning)
			}
		})
	}
}

func TestAnyPasswordSurvivesAJavaFile(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want := rapid.StringMatching(`[a-z0-9é\\"';=:#!/*{} ]{1,12}`).Draw(r, "password")
		file := properties.NewProperties()
		file.MustSet("sasl.jaas.config", plainModule+" required username=a password="+quoteJAAS(want)+";")
		var text strings.Builder
		must(file.Write(&text, properties.ISO_8859_1))
		s := &settings{values: map[name]setting{}}
		s.readProperties("file", strings.ReplaceAll(text.String(), "\xe9", `\u00e9`))
		if _, err := readJAAS(s, ""); err != nil || s.get(password).value != want || s.err != nil {
			r.Fatalf("%s gave %q, %v, %v", text.String(), s.get(password).value, err, s.err)
		}
	})
}

func TestSharedKeysFollowTheFileTheyAreIn(t *testing.T) {
	const line = "\n" + `ssl.keystore.location=C:\\certs\\key.p12`
	for marker, want := range map[string]string{"ssl.keystore.type=PKCS12": `C:\certs\key.p12`, "ssl.ca.location=ca": `C:\\certs\\key.p12`} {
		s := &settings{values: map[name]setting{}}
		s.readProperties("file", marker+line)
		if got := s.get(privateKey).value; got != want || s.err != nil {
			t.Errorf("beside %s: got %q, %v, want %q", marker, got, s.err, want)
		}
	}
}

func TestBrokersAndProtocol(t *testing.T) {
	tests := []struct {
		flag                       []string
		file                       string
		brokers, protocol, warning string
	}{
		{flag: []string{"a:1, b,", "[::1]:2", "a:1", "[::1]"}, brokers: "a:1 b:9092 [::1]:2 [::1]:9092"},
		{flag: []string{"ssl://a:1,SSL://b:2/"}, brokers: "a:1 b:2", protocol: "SSL"},
		{flag: []string{"INTERNAL://a:1"}, brokers: "a:1"},
		{flag: []string{"PLAINTEXT://a:1"}, file: "security.protocol=ssl", brokers: "a:1", protocol: "SSL", warning: "prefix is ignored"},
		{flag: []string{"a:1"}, file: "bootstrap.servers=${BROKERS}", brokers: "a:1"},
		{flag: []string{""}, file: "bootstrap.servers=a\\:1,\\\n  b\\:2", brokers: "a:1 b:2"},
		{file: "metadata.broker.list=a:1\nsasl.username=u\nsecurity.protocol=plaintext", brokers: "a:1", warning: "which has no SASL"},
		{file: "bootstrap.servers=PLAINTEXT://a:1\nssl.ca.location=missing", brokers: "a:1", warning: "which has no TLS"},
		{file: "bootstrap.servers=a:1\nSECURITY_PROTOCOL=SSL", brokers: "a:1", protocol: "SSL"},
		{flag: []string{"a:1"}, file: "group.id=a", brokers: "a:1", warning: "no connection settings"},
	}
	for _, test := range tests {
		flags := Flags{Brokers: test.flag}
		if test.file != "" {
			flags.ConfigFile = writeFile(t, test.file)
		}
		config := load(t, flags)
		if !slices.Equal(config.Brokers, strings.Fields(test.brokers)) || config.String() != cmp.Or(test.protocol, "PLAINTEXT") {
			t.Errorf("%+v: got %v over %s", test, config.Brokers, config)
		}
		wantText(t, strings.Join(config.Warnings, "\n"), test.warning)
	}
}

func TestBrokersOnTheCommandLineWinOverTheEnvironment(t *testing.T) {
	file, override := writeFile(t, "bootstrap.servers=file"), []string{"bootstrap.servers=override"}
	for want, flags := range map[string]Flags{
		"flag:9092":     {ConfigFile: file, EnvBrokers: "env", Properties: override, Brokers: []string{"flag"}},
		"override:9092": {ConfigFile: file, EnvBrokers: "env", Properties: override},
		"env:9092":      {ConfigFile: file, EnvBrokers: "env"},
		"file:9092":     {ConfigFile: file},
	} {
		if got := load(t, flags).Brokers; !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	_, err := Load(Flags{EnvBrokers: "a:b"})
	wantError(t, err, "KEEPUP_BROKERS", "bad port")
}

func TestDelegationTokenIsAnnounced(t *testing.T) {
	for options, token := range map[string]bool{`tokenauth="true"`: true, "tokenauth=TRUE": true, "tokenauth=false": false, "": false} {
		config := listener{brokers: anyBroker}.config(t, "security.protocol=SASL_SSL", "sasl.mechanism=SCRAM-SHA-256",
			"sasl.jaas.config="+scramModule+` required username="id" password="`+canary+`==" `+options+";")
		if first := firstMessage(t, config); strings.HasSuffix(first, ",tokenauth=true") != token || (config.Principal() == "") != token {
			t.Errorf("with %q: sent %q as %q", options, first, config.Principal())
		}
	}
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	const (
		sasl  = "security.protocol=SASL_SSL\n"
		ssl   = "security.protocol=SSL\n"
		oauth = sasl + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.client.id=a\nsasl.oauthbearer.client.secret=" + canary + "\n"
	)
	jaasFile := func(text string) Flags {
		return Flags{JavaOptions: "-Djava.security.auth.login.config=" + writeFile(t, text)}
	}
	tests := map[string]struct {
		file  string
		flags Flags
		want  string
	}{
		"no brokers":            {flags: Flags{Brokers: []string{}}, want: "--brokers HOST:PORT, set KEEPUP_BROKERS, or give bootstrap.servers"},
		"bad port":              {flags: Flags{Brokers: []string{"a:90920"}}, want: "bad port"},
		"password in address":   {flags: Flags{Brokers: []string{"kafka://a:" + canary + "@b:1"}}, want: "not a list of addresses"},
		"comment after address": {flags: Flags{Brokers: []string{}}, file: "bootstrap.servers=a:1 # prod", want: "a line of its own"},
		"mixed prefixes":        {flags: Flags{Brokers: []string{"SSL://a,PLAINTEXT://b"}}, want: "mix SSL:// and PLAINTEXT://"},
		"missing file":          {flags: Flags{ConfigFile: "missing.properties"}, want: `cannot read "missing.properties"`},
		"huge file":             {file: strings.Repeat("#", maxConfigMiB<<20+1), want: "limit of 1 MiB"},
		"binary":                {file: "a\x00=\x00b\x00", want: "UTF-8"},
		"Latin-1":               {file: plainHeader + "sasl.username=a\nsasl.password=\xe9" + canary, want: "line 4): it is not UTF-8"},
		"bare -X":               {flags: Flags{Properties: []string{"client.id=a", canary}}, want: "-X number 2 is not key=value"},
		"-X with a colon":       {flags: Flags{Properties: []string{"sasl.password:" + canary}}, want: "not key=value"},
		"joined -X":             {flags: Flags{Properties: []string{"security.protocol=SSL,sasl.password=" + canary}}, want: "not a protocol"},
		"joined lines":          {file: plainHeader + "sasl.username=a sasl.password=" + canary + "\nsasl.password=p", want: "holds a password too"},
		"unknown protocol":      {file: "security.protocol=TLS", want: `"TLS" is not a protocol`},
		"no mechanism":          {file: sasl + "sasl.jaas.config=" + scramModule + " required;", want: "sasl.mechanism is not set"},
		"unknown mechanism":     {file: sasl + "sasl.mechanism=SCRAM-SHA-1", want: `"SCRAM-SHA-1" is not a supported`},
		"GSSAPI":                {file: sasl + "sasl.mechanisms=gssapi", want: "Kerberos"},
		"Kerberos module":       {file: sasl, flags: jaasFile("KafkaClient { com.sun.security.auth.module.Krb5LoginModule required; };"), want: "Kerberos"},
		"no KafkaClient":        {file: plainHeader, flags: jaasFile("Client { a required password=" + canary + "; };"), want: "no KafkaClient section"},
		"no password":           {file: plainHeader + "sasl.username=a\n" + canary, want: "needs a user name and a password"},
		"custom module":         {file: plainHeader + "sasl.jaas.config=com.acme.Vault required token=" + canary + ";", want: "com.acme.Vault"},
		"custom handler":        {file: oauth + "sasl.login.callback.handler.class=com.acme.Handler", want: "com.acme.Handler"},
		"custom engine":         {file: ssl + "ssl.engine.factory.class=com.acme.Engine", want: "com.acme.Engine"},
		"placeholder":           {file: plainHeader + "sasl.username=a\nsasl.password=${PW:-" + canary + "}", want: "line 4): it holds a ${...}"},
		"JAAS placeholder":      {file: plainHeader + plainJAAS + "username=a password=${file:/s:" + canary + "};", want: "password in sasl.jaas.config"},
		"whole placeholder":     {file: plainHeader + "sasl.jaas.config=${JAAS}", want: "placeholder"},
		"open quote":            {file: plainHeader + plainJAAS + `username="a" password="` + canary + ";", want: "quote is not closed"},
		"no semicolon":          {file: plainHeader + plainJAAS + "username=a password=" + canary, want: `does not end with ";"`},
		"broken continuation":   {file: plainHeader + plainJAAS + "\\ \n username=a password=" + canary + ";", want: "nothing after it"},
		"unquoted space":        {file: plainHeader + plainJAAS + "username=a password=p " + canary + ";", want: "straight quotes"},
		"unquoted semicolon":    {file: plainHeader + plainJAAS + "username=a password=p;" + canary + ";", want: "only at its end"},
		"only a secret":         {file: plainHeader + "sasl.jaas.config=" + canary, want: "must start with a login module"},
		"escape in password":    {file: plainHeader + plainJAAS + `username=a password="\t` + canary + `";`, want: "control character"},
		"bad unicode escape":    {file: plainHeader + plainJAAS + `username=a password="\u` + canary + `";`, want: "four hex digits"},
		"Windows path":          {file: ssl + `ssl.truststore.location=C:\certs\trust.jks`, want: "write the path with /"},
		"whose backslash":       {file: ssl + "ssl.keystore.location=a\n" + `ssl.key.password=\\` + canary, want: "read its backslashes differently"},
		"key as a path":         {flags: Flags{Brokers: []string{"SSL://a"}, Properties: []string{"ssl.key.location=-----BEGIN " + canary}}, want: "cannot read"},
		"hardware store":        {file: ssl + "ssl.keystore.type=PKCS11", want: `"PKCS11" is not supported`},
		"bad boolean":           {file: ssl + "enable.ssl.certificate.verification=off", want: "use true or false"},
		"no token endpoint":     {file: oauth, want: "sasl.oauthbearer.token.endpoint.url"},
		"token file":            {file: oauth + "sasl.oauthbearer.token.endpoint.url=file:///" + canary, want: "not an https://"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if test.flags.Brokers == nil {
				test.flags.Brokers = anyBroker
			}
			if test.file != "" {
				test.flags.ConfigFile = writeFile(t, test.file)
			}
			_, err := Load(test.flags)
			wantError(t, err, test.want)
		})
	}
}
