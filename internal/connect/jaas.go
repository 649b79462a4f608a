package connect

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// jaas is the login module in force. The zero value stands for none.
type jaas struct {
	class   setting
	options map[string]setting
}

const jaasFileProperty = `-Djava\.security\.auth\.login\.config==?`

// Quotes may stand around the whole option or around the path.
var jaasFileOption = regexp.MustCompile(`"` + jaasFileProperty + `([^"]+)"|` + jaasFileProperty + `(?:"([^"]+)"|'([^']+)'|([^\s"']+))`)

// readJAAS finds the login module as Java does, and files its options among the settings.
func readJAAS(s *settings, javaOptions string) (jaas, error) {
	if source := s.values[jaasConfig]; source.value != "" {
		module, err := parseJAASConfig(source.value)
		if err != nil {
			s.use(source) // a placeholder is the likelier cause
			return jaas{}, source.errorf("%w", err)
		}
		// The options are checked one by one, so that -X can stand in for a placeholder.
		s.use(setting{key: source.key, place: source.place, fault: source.fault, caution: source.caution})
		return adopt(s, module, source), nil
	}
	// KAFKA_OPTS may be left over from other work, so complete credentials are not second-guessed.
	path := jaasFilePath(javaOptions)
	if path == "" || s.has(username) && s.has(password) || s.has(oauthClientID) && s.has(oauthSecret) {
		return jaas{}, nil
	}
	text, err := readText(path)
	if err != nil {
		return jaas{}, fmt.Errorf("the JAAS file in KAFKA_OPTS: %w", err)
	}
	source := setting{key: "the JAAS file in KAFKA_OPTS", place: path, layer: fromJAASFile}
	module, err := parseJAASFile(text)
	if err != nil {
		return jaas{}, source.errorf("%w", err)
	}
	return adopt(s, module, source), nil
}

func jaasFilePath(javaOptions string) (path string) {
	for _, match := range jaasFileOption.FindAllStringSubmatch(javaOptions, -1) {
		path = cmp.Or(match[1:]...)
	}
	return strings.TrimPrefix(strings.TrimPrefix(path, "file://"), "file:")
}

func adopt(s *settings, module loginModule, source setting) jaas {
	part := func(key, value string) setting {
		return setting{key: key + " in " + source.key, value: value, place: source.place, layer: source.layer}
	}
	j := jaas{class: part("the login module", module.class), options: map[string]setting{}}
	for _, key := range slices.Sorted(maps.Keys(module.options)) {
		option := part(key, module.options[key].text)
		if module.options[key].droppedBackslash {
			option.caution = droppedBackslash
		}
		j.options[key] = option
		if spec, known := jaasKey(key); known {
			// Beside the option, a key of its own wins, as it does in Java.
			own, given := s.values[spec.name]
			option.form = spec.form
			s.values[spec.name] = option
			if given && own.value != "" {
				s.put(spec.name, own)
			}
		}
	}
	return j
}

const (
	kafkaSecurity = "org.apache.kafka.common.security."
	mskAuth       = "software.amazon.msk.auth.iam."

	plainModule    = kafkaSecurity + "plain.PlainLoginModule"
	scramModule    = kafkaSecurity + "scram.ScramLoginModule"
	oauthModule    = kafkaSecurity + "oauthbearer.OAuthBearerLoginModule"
	iamModule      = mskAuth + "IAMLoginModule"
	kerberosModule = "Krb5LoginModule"
	iamOAuthClass  = mskAuth + "IAMOAuthBearerLoginCallbackHandler"
)

// standardClasses are the Java classes whose work Keepup does itself.
var standardClasses = []string{
	plainModule, scramModule, oauthModule, iamModule, iamOAuthClass, strimziHandler,
	mskAuth + "IAMClientCallbackHandler",
	kafkaSecurity + "authenticator.DefaultLogin",
	kafkaSecurity + "authenticator.SaslClientCallbackHandler",
	kafkaSecurity + "oauthbearer.OAuthBearerLoginCallbackHandler",
	kafkaSecurity + "oauthbearer.secured.OAuthBearerLoginCallbackHandler",
	kafkaSecurity + "oauthbearer.DefaultJwtRetriever",
	kafkaSecurity + "oauthbearer.ClientCredentialsJwtRetriever",
	kafkaSecurity + "ssl.DefaultSslEngineFactory",
}

// isClass allows a prefix, which Spark and Flink add when they shade Kafka's classes.
func (v setting) isClass(class string) bool { return strings.HasSuffix("."+v.value, "."+class) }

func refuseCustomClasses(classes ...setting) error {
	for _, class := range classes {
		if class.value != "" && !slices.ContainsFunc(standardClasses, class.isClass) {
			return class.errorf("%s is a Java class that Keepup cannot run: remove it and give the credentials or stores directly",
				shown(class.value))
		}
	}
	return nil
}
