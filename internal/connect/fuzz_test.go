package connect

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

func quoteJAAS(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// Whatever parses must parse the same once written out again, and an error is always one of the fixed texts.
func FuzzJAAS(f *testing.F) {
	for _, seed := range []string{
		`a.B required username="a" password='p\101\t\'';`,
		"a.B OPTIONAL /* c */ k = v // d\n x=${y};",
		`KafkaClient { a.B required k="v"; }; Other { c.D sufficient; };`,
		`a.B required k="open`, `{;}=`,
	} {
		f.Add(seed)
	}
	fixed := []error{errOpenQuote, errNoModule, errBadOption, errNoSemicolon, errManyModules, errBadSection, errNoSection}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (loginModule, error){parseJAASConfig, parseJAASFile} {
			module, err := parse(text)
			if err != nil {
				if !slices.ContainsFunc(fixed, func(e error) bool { return errors.Is(e, err) }) {
					t.Fatalf("unexpected error %v", err)
				}
				continue
			}
			written := quoteJAAS(module.class) + " required"
			for key, value := range module.options {
				written += " " + quoteJAAS(key) + "=" + quoteJAAS(value.text)
			}
			again, err := parseJAASConfig(written + ";")
			if err != nil || again.class != module.class ||
				!maps.EqualFunc(again.options, module.options, func(a, b jaasToken) bool { return a.text == b.text }) {
				t.Fatalf("%q gave %+v, then %+v, %v", text, module, again, err)
			}
		}
	})
}

// No lines before it change a setting that follows a blank line.
func FuzzProperties(f *testing.F) {
	for _, seed := range []string{"a=b\\", "sasl.jaas.config=\\u12", "ssl.key.password=\\\\\\\n x", "=\n:\n# \\", "ssl.ca.pem \xff\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := &settings{values: map[name]setting{}}
		s.readProperties("file", lineEnds.Replace(text+"\n\n\nclient.id=last"))
		if got := s.get(clientID).value; got != "last" {
			t.Fatalf("client.id is %q after %q", got, text)
		}
	})
}

// chooseListenerOf reads a text as Load does, but stops before the files that the text names would be opened.
func chooseListenerOf(path, text string) (*Config, error) {
	s := &settings{values: map[name]setting{}}
	if err := s.readConfig(path, lineEnds.Replace(text)); err != nil {
		return nil, err
	}
	config := &Config{}
	_, err := config.chooseListener(s, Flags{Brokers: anyBroker})
	config.Warnings = s.warnings
	return config, cmp.Or(s.err, err)
}

// Whatever stands before a protocol's key, and whatever else the file holds, the protocol is not dropped in silence.
func FuzzPrefixedKeys(f *testing.F) {
	f.Add("", "spring.kafka.properties.")
	f.Add("security.protocol=SSL\nproducer.bootstrap.servers=b", "producer.")
	f.Add("export A_SECURITY_PROTOCOL='x\n#---\nkafka.ssl.bundle=a", "%prod.kafka.")
	f.Add("a.bootstrap.servers=kafka.test\nb.bootstrap.servers=b\na.security.protocol=plaintext", "x")
	f.Fuzz(func(t *testing.T, before, prefix string) {
		if !printableKey.MatchString(prefix) {
			t.Skip()
		}
		config, err := chooseListenerOf("file", before+"\n\n\n"+prefix+"security.protocol=SASL_SSL")
		// A file may give these brokers a protocol of their own, beside another cluster's.
		mayNameTwoClusters := strings.Contains(letters(before), "bootstrapservers") || strings.Contains(letters(before), "brokerlist")
		if err == nil && config.protocol != "SASL_SSL" && len(config.Warnings) == 0 && !mayNameTwoClusters {
			t.Fatalf("%q after %q gave %s in silence", prefix, before, config.protocol)
		}
	})
}

// A password is never printed, whatever is around it in a YAML file.
func FuzzYAML(f *testing.F) {
	f.Add("spring:\n  kafka:\n    bootstrap-servers: [a, b]\n    properties:\n      ", "\n---\nsecurity.protocol: SSL")
	f.Add("a: &a {", "}\nkafka: {<<: *a}")
	f.Add("- ", "\n- [")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, canary) {
			t.Skip()
		}
		config, err := chooseListenerOf("file.yaml", before+`sasl.password: "`+canary+`"`+after)
		if err != nil {
			wantText(t, err.Error())
		} else {
			wantText(t, strings.Join(config.Warnings, "\n"))
		}
	})
}

// A value that is quoted for a shell reads as it was.
func FuzzQuotedVariable(f *testing.F) {
	for _, seed := range []string{`p"w\`, "$a `b` #c", `'`} {
		f.Add(seed)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	f.Fuzz(func(t *testing.T, value string) {
		var v setting
		v.unquote(`"` + quote.Replace(value) + `" # a comment`)
		if v.value != value || v.fault != "" {
			t.Fatalf("%q gave %q, %s", value, v.value, v.fault)
		}
	})
}

func FuzzPEM(f *testing.F) {
	for _, seed := range []string{
		"-----BEGIN CERTIFICATE----- MAA= -----END CERTIFICATE-----",
		"-----BEGIN ENCRYPTED PRIVATE KEY-----\nMCEwHAYKKoZIhvcNAQwBAzAOBAgAAAAAAAAAAAICCAAEAQA=\n-----END ENCRYPTED PRIVATE KEY-----",
		"-----BEGIN EC PRIVATE KEY-----\nDEK-Info: AES-128-CBC,00\n\nAAAA\n-----END EC PRIVATE KEY-----",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := openPEM(text, storeAccess{wantKeys: true, key: canary}); err != nil && !strings.Contains(text, canary) {
			wantText(t, err.Error())
		}
	})
}

func FuzzBrokers(f *testing.F) {
	for _, seed := range []string{"a:1, b", "SSL://[::1]:9093/,x://y", "[fe80::1%eth0]", "a:0", "a:1 # b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		read := func(list ...string) ([]string, error) {
			brokers, _, err := chooseBrokers(&settings{values: map[name]setting{}}, Flags{Brokers: list})
			return brokers, err
		}
		if brokers, err := read(list); err == nil {
			if again, err := read(brokers...); err != nil || !slices.Equal(again, brokers) {
				t.Errorf("%q gave %q, then %q, %v", list, brokers, again, err)
			}
		}
	})
}
