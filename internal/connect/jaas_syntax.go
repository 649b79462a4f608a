package connect

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// loginModule is one JAAS entry: Class flag option=value ... ;
type loginModule struct {
	class   string
	options map[string]jaasToken
}

type jaasToken struct {
	text             string
	punctuation      bool
	droppedBackslash bool
}

// The errors quote nothing: where the syntax is broken, any token may be part of a password.
var (
	errOpenQuote   = errors.New("a quote is not closed: end it on the same line")
	errNoModule    = errors.New(`it must start with a login module and its flag: write CLASS required username="..." password="...";`)
	errBadOption   = errors.New(`an option is not name=value: put each value in straight quotes, as in password="..."`)
	errNoSemicolon = errors.New(`it does not end with ";": add one, and check that each continued line ends in a backslash with nothing after it`)
	errManyModules = errors.New("it has more after the first login module's \";\": keep one module, with \";\" only at its end")
	errBadSection  = errors.New("it is not a list of sections: write KafkaClient { ... };")
	errNoSection   = errors.New("it has no KafkaClient section: add KafkaClient { ... };")
)

var (
	jaasLexeme = regexp.MustCompile(`^(?:(\s+|//.*|/\*(?s:.*?)(?:\*/|$))|([=;{}])|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|(?:\$\{[^{}]*\}|[^\s=;{}"'])+)`)
	jaasEscape = regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

type jaasTokens []jaasToken

func tokenizeJAAS(text string) (jaasTokens, error) {
	var tokens jaasTokens
	for text != "" {
		match := jaasLexeme.FindStringSubmatch(text)
		if match == nil {
			return nil, errOpenQuote
		}
		lexeme, blank, punctuation, quoted := match[0], match[1] != "", match[2] != "", match[3] != ""
		text = text[len(lexeme):]
		switch {
		case quoted:
			tokens = append(tokens, unquoteJAAS(lexeme[1:len(lexeme)-1]))
		case !blank:
			tokens = append(tokens, jaasToken{text: lexeme, punctuation: punctuation})
		}
	}
	return tokens, nil
}

// unquoteJAAS reads escapes as java.io.StreamTokenizer does.
func unquoteJAAS(quoted string) (token jaasToken) {
	token.text = jaasEscape.ReplaceAllStringFunc(quoted, func(escape string) string {
		escaped := escape[1:]
		if code, err := strconv.ParseUint(escaped, 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escaped); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		token.droppedBackslash = token.droppedBackslash || !strings.ContainsAny(escaped, `\"'`)
		return escaped
	})
	return token
}

// skip consumes the next token if it is this punctuation.
func (t *jaasTokens) skip(punctuation string) bool {
	if len(*t) == 0 || (*t)[0] != (jaasToken{text: punctuation, punctuation: true}) {
		return false
	}
	*t = (*t)[1:]
	return true
}

// word consumes the next token unless it is punctuation.
func (t *jaasTokens) word() (token jaasToken, ok bool) {
	if len(*t) == 0 || (*t)[0].punctuation {
		return jaasToken{}, false
	}
	token, *t = (*t)[0], (*t)[1:]
	return token, true
}

func (t *jaasTokens) module() (loginModule, error) {
	class, _ := t.word()
	flag, _ := t.word()
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(flag.text)) {
		return loginModule{}, errNoModule
	}
	module := loginModule{class: class.text, options: map[string]jaasToken{}}
	for !t.skip(";") {
		if len(*t) == 0 || t.skip("}") {
			return loginModule{}, errNoSemicolon
		}
		key, hasKey := t.word()
		hasEquals := t.skip("=")
		value, hasValue := t.word()
		if !hasKey || !hasEquals || !hasValue {
			return loginModule{}, errBadOption
		}
		module.options[key.text] = value
	}
	return module, nil
}

// parseJAASConfig parses the value of sasl.jaas.config.
func parseJAASConfig(text string) (loginModule, error) {
	tokens, err := tokenizeJAAS(text)
	if err != nil {
		return loginModule{}, err
	}
	module, err := tokens.module()
	if err == nil && len(tokens) > 0 {
		return loginModule{}, errManyModules
	}
	return module, err
}

// parseJAASFile returns the module of a JAAS file's KafkaClient section.
func parseJAASFile(text string) (loginModule, error) {
	tokens, err := tokenizeJAAS(text)
	if err != nil {
		return loginModule{}, err
	}
	var found []loginModule
	for len(tokens) > 0 {
		section, named := tokens.word()
		if !named || !tokens.skip("{") {
			return loginModule{}, errBadSection
		}
		for !tokens.skip("}") {
			module, err := tokens.module()
			if err != nil {
				return loginModule{}, err
			}
			if section.text == "KafkaClient" {
				found = append(found, module)
			}
		}
		tokens.skip(";")
	}
	switch len(found) {
	case 0:
		return loginModule{}, errNoSection
	case 1:
		return found[0], nil
	default:
		return loginModule{}, errManyModules
	}
}
