package connect

import (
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
