package connect

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// login is one way to authenticate with SASL.
type login struct {
	mechanism   sasl.Mechanism
	description string        // such as "PLAIN as alice"
	advice      string        // what to check when the broker refuses it
	user        func() string // the name in ACLs, or ""
}

const mechanismChoice = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"

const noKerberos = "Kerberos (GSSAPI) is not supported: use a listener that offers mutual TLS, " + mechanismChoice

func newLogin(s *settings, javaOptions string, brokers []string) (*login, error) {
	given := s.get(mechanism)
	chosen := strings.ToUpper(given.value)
	if chosen == "GSSAPI" {
		return nil, given.errorf(noKerberos)
	}
	module, err := readJAAS(s, javaOptions)
	if err != nil {
		return nil, err
	}
	if module.class.isClass(kerberosModule) {
		return nil, module.class.errorf(noKerberos)
	}
	onLogin, onConnect := s.get(loginHandler), s.get(clientHandler)
	if err := refuseCustomClasses(s.use(module.class), onLogin, onConnect, s.get(loginClass), s.get(tokenRetriever)); err != nil {
		return nil, err
	}
	if chosen == "" {
		chosen = mechanismOf(module)
	}
	switch chosen {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		return passwordLogin(s, module, chosen)
	case "AWS_MSK_IAM":
		return iamLogin(s, module, chosen, brokers)
	case "OAUTHBEARER":
		if onLogin.isClass(iamOAuthClass) || onConnect.isClass(iamOAuthClass) {
			return iamLogin(s, module, chosen, brokers)
		}
		return oauthLogin(s, module)
	case "":
		return nil, errors.New("sasl.mechanism is not set, and its default, Kerberos (GSSAPI), is not supported: set it to " + mechanismChoice)
	default:
		return nil, given.errorf("%s is not a supported mechanism: use %s", shown(given.value), mechanismChoice)
	}
}

// mechanismOf returns the mechanism of a module that serves only one.
func mechanismOf(module jaas) string {
	for class, name := range map[string]string{plainModule: "PLAIN", oauthModule: "OAUTHBEARER", iamModule: "AWS_MSK_IAM"} {
		if module.class.isClass(class) {
			return name
		}
	}
	return ""
}

func passwordLogin(s *settings, module jaas, mechanismName string) (*login, error) {
	user, pass := s.get(username), s.get(password)
	if user.value == "" || pass.value == "" {
		return nil, fmt.Errorf("%s needs a user name and a password: set sasl.username and sasl.password, "+
			"or username and password in sasl.jaas.config", mechanismName)
	}
	l := &login{
		description: mechanismName + " as " + user.value,
		advice:      fmt.Sprintf("check the user name and %s", pass),
		user:        func() string { return user.value },
	}
	if strings.Contains(user.value, "=") && strings.Contains(strings.ToLower(user.value), "password") {
		return nil, user.errorf("it holds a password too: give each setting its own line or its own -X")
	}
	auth := scram.Auth{User: user.value, Pass: pass.value, IsToken: strings.EqualFold(s.use(module.options["tokenauth"]).value, "true")}
	if auth.IsToken { // a delegation token acts as its owner
		l.user = func() string { return "" }
	}
	switch mechanismName {
	case "SCRAM-SHA-256":
		l.mechanism = auth.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		l.mechanism = auth.AsSha512Mechanism()
	default:
		l.mechanism = plain.Auth{User: user.value, Pass: pass.value}.AsMechanism()
		return l, nil
	}
	l.advice += ", and that the user has a credential for " + mechanismName
	return l, nil
}
