package connect

import (
	"strings"
	"unicode"
)

// name identifies a setting, whichever client's key spelled it.
type name int

const (
	bootstrapServers name = iota
	clientID
	securityProtocol

	mechanism
	jaasConfig
	username
	password
	loginClass
	loginHandler
	clientHandler

	tokenEndpoint
	tokenRetriever
	oauthClientID
	oauthSecret
	oauthScope
	oauthAudience
	oauthExtensions
	endpointTrustStore
	endpointTrustPassword

	trustStore
	trustStoreType
	trustStorePassword
	privateKey
	certificate
	keyStoreType
	keyStorePassword
	keyPassword
	hostCheck
	certificateCheck
	engineFactory
)

// dialect says whose key it is, and so what a backslash in its value means.
type dialect int

const (
	either dialect = iota
	java
	librdkafka
)

// form says what a value holds.
type form int

const (
	word      form = iota
	secret         // text in which every character counts
	filePath       // where a backslash is more likely a Windows separator than an escape
	multiline      // PEM or JAAS text
)

type keySpec struct {
	name    name
	dialect dialect
	form    form
}

// keys lists every key that is read, in its plain form.
var keys = map[string]keySpec{
	"bootstrap.servers":    {bootstrapServers, either, word},
	"metadata.broker.list": {bootstrapServers, librdkafka, word},
	"client.id":            {clientID, either, word},
	"security.protocol":    {securityProtocol, either, word},

	"sasl.mechanism":                     {mechanism, either, word},
	"sasl.mechanisms":                    {mechanism, librdkafka, word},
	"sasl.jaas.config":                   {jaasConfig, java, multiline},
	"sasl.username":                      {username, librdkafka, secret},
	"sasl.password":                      {password, librdkafka, secret},
	"sasl.login.class":                   {loginClass, java, word},
	"sasl.login.callback.handler.class":  {loginHandler, java, word},
	"sasl.client.callback.handler.class": {clientHandler, java, word},

	"sasl.oauthbearer.token.endpoint.url":               {tokenEndpoint, either, word},
	"sasl.oauthbearer.jwt.retriever.class":              {tokenRetriever, java, word},
	"sasl.oauthbearer.client.id":                        {oauthClientID, librdkafka, secret},
	"sasl.oauthbearer.client.credentials.client.id":     {oauthClientID, either, secret},
	"sasl.oauthbearer.client.secret":                    {oauthSecret, librdkafka, secret},
	"sasl.oauthbearer.client.credentials.client.secret": {oauthSecret, either, secret},
	"sasl.oauthbearer.scope":                            {oauthScope, either, word},
	"sasl.oauthbearer.extensions":                       {oauthExtensions, librdkafka, word},
	"https.ca.location":                                 {endpointTrustStore, librdkafka, filePath},
	"https.ca.pem":                                      {endpointTrustStore, librdkafka, multiline},

	// These are Strimzi's. They are also read as JAAS options.
	"oauth.token.endpoint.uri":          {tokenEndpoint, java, word},
	"oauth.client.id":                   {oauthClientID, java, secret},
	"oauth.client.secret":               {oauthSecret, java, secret},
	"oauth.scope":                       {oauthScope, java, word},
	"oauth.audience":                    {oauthAudience, java, word},
	"oauth.ssl.truststore.location":     {endpointTrustStore, java, filePath},
	"oauth.ssl.truststore.certificates": {endpointTrustStore, java, multiline},
	"oauth.ssl.truststore.password":     {endpointTrustPassword, java, secret},

	"ssl.truststore.location":     {trustStore, java, filePath},
	"ssl.truststore.certificates": {trustStore, java, multiline},
	"ssl.ca.location":             {trustStore, librdkafka, filePath},
	"ssl.ca.pem":                  {trustStore, librdkafka, multiline},
	"ssl.truststore.type":         {trustStoreType, java, word},
	"ssl.truststore.password":     {trustStorePassword, java, secret},

	"ssl.keystore.location":          {privateKey, either, filePath},
	"ssl.keystore.key":               {privateKey, java, multiline},
	"ssl.key.location":               {privateKey, librdkafka, filePath},
	"ssl.key.pem":                    {privateKey, librdkafka, multiline},
	"ssl.keystore.certificate.chain": {certificate, java, multiline},
	"ssl.certificate.location":       {certificate, librdkafka, filePath},
	"ssl.certificate.pem":            {certificate, librdkafka, multiline},
	"ssl.keystore.type":              {keyStoreType, java, word},
	"ssl.keystore.password":          {keyStorePassword, either, secret},
	"ssl.key.password":               {keyPassword, either, secret},

	"ssl.endpoint.identification.algorithm": {hostCheck, either, word},
	"enable.ssl.certificate.verification":   {certificateCheck, librdkafka, word},
	"ssl.engine.factory.class":              {engineFactory, java, word},
}

// IsKey reports whether a key is a client setting that Keepup reads.
func IsKey(key string) bool {
	_, known := keys[key]
	return known
}

// jaasKeys lists the JAAS options that are another spelling of a setting.
var jaasKeys = map[string]keySpec{
	"username":                {username, java, secret},
	"password":                {password, java, secret},
	"clientId":                {oauthClientID, java, secret},
	"clientSecret":            {oauthSecret, java, secret},
	"scope":                   {oauthScope, java, word},
	"ssl.truststore.location": {endpointTrustStore, java, filePath},
	"ssl.truststore.password": {endpointTrustPassword, java, secret},
}

// jaasKey returns the setting that a JAAS option is a spelling of.
func jaasKey(option string) (spec keySpec, known bool) {
	if strings.HasPrefix(option, "oauth.") {
		spec, known = keys[option]
	} else {
		spec, known = jaasKeys[option]
	}
	return spec, known
}

// keysByLetters finds the key meant by one that differs only in case or punctuation.
var keysByLetters = func() map[string]string {
	index := map[string]string{}
	for key := range keys {
		index[letters(key)] = key
	}
	return index
}()

func letters(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}
