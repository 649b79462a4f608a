package connect

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	mskBroker = "b-1.demo.abc.c2.kafka.eu-west-2.amazonaws.com:9098" // only ever signed for, never dialed
	iamHeader = "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=" + iamModule + " required "
	roleARN   = "arn:aws:iam::123456789012:role/reader"
)

// isolateAWS leaves the SDK nothing but made-up keys, and no service to call.
func isolateAWS(t *testing.T) {
	for _, variable := range os.Environ() {
		if key, _, _ := strings.Cut(variable, "="); strings.HasPrefix(key, "AWS_") {
			t.Setenv(key, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", "http://"+refusing(t))
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, ""))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, fmt.Sprintf(
		"[default]\naws_access_key_id=DEFAULT\naws_secret_access_key=%[1]s\n[ops]\naws_access_key_id=OPS\naws_secret_access_key=%[1]s\n", canary)))
}

func TestIAMSignsWithTheChosenProfile(t *testing.T) {
	isolateAWS(t)
	for options, key := range map[string]string{";": "DEFAULT", `awsProfileName="ops";`: "OPS"} {
		config := listener{brokers: []string{mskBroker}}.config(t, iamHeader+options)
		wantText(t, firstMessage(t, config), `"x-amz-credential":"`+key+"/", "/eu-west-2/kafka-cluster/")
	}
	config := acceptAnyLogin(t, "{}").config(t, iamHeader+";", "sasl.client.callback.handler.class="+mskAuth+"IAMClientCallbackHandler")
	open(t, config)
	wantText(t, config.String(), "AWS_MSK_IAM with the default AWS credentials")
}

func TestIAMAssumesARoleOnce(t *testing.T) {
	t.Run("with a profile", func(t *testing.T) { assumeRole(t, "awsProfileName=ops", "OPS", "") })
	t.Run("with its own keys", func(t *testing.T) {
		assumeRole(t, "awsRoleAccessKeyId=OWN awsRoleSecretAccessKey="+canary+" awsRoleSessionToken=temporary", "OWN", "temporary")
	})
}

func assumeRole(t *testing.T, options, keyID, sessionToken string) {
	isolateAWS(t)
	var calls atomic.Int32
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		wantText(t, r.Header.Get("Authorization"), "Credential="+keyID+"/", "/eu-north-1/sts/")
		if got := r.Header.Get("X-Amz-Security-Token"); got != sessionToken {
			t.Errorf("session token %q, want %q", got, sessionToken)
		}
		if got := r.FormValue("RoleArn") + " " + r.FormValue("RoleSessionName") + " " + r.FormValue("ExternalId"); got != roleARN+" night x" {
			t.Errorf("asked for %s", got)
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL", sts.URL)

	config := acceptAnyLogin(t, "{}").config(t,
		iamHeader+options+` awsRoleArn="`+roleARN+`" awsRoleSessionName=night awsRoleExternalId=x awsStsRegion=eu-north-1;`)
	open(t, config)
	wantText(t, firstMessage(t, config), `"x-amz-credential":"ROLE/`, `"x-amz-security-token":"session"`)
	if calls.Load() != 1 {
		t.Errorf("called STS %d times", calls.Load())
	}
}

func TestIAMAsABearerToken(t *testing.T) {
	isolateAWS(t)
	config := listener{brokers: []string{mskBroker}}.config(t, "security.protocol=SASL_SSL", "sasl.mechanism=OAUTHBEARER",
		"sasl.jaas.config="+oauthModule+" required awsProfileName=ops;", "sasl.login.callback.handler.class="+iamOAuthClass)
	_, token, _ := strings.Cut(strings.TrimRight(firstMessage(t, config), "\x01"), "Bearer ")
	signed := must(url.QueryUnescape(string(must(base64.RawURLEncoding.DecodeString(token)))))
	wantText(t, signed, "https://kafka.eu-west-2.amazonaws.com/?", "Action=kafka-cluster:Connect", "X-Amz-Expires=900",
		"X-Amz-Credential=OPS/", "/eu-west-2/kafka-cluster/aws4_request", "X-Amz-SignedHeaders=host", "X-Amz-Signature=")
}

func TestIAMFailures(t *testing.T) {
	isolateAWS(t)
	nowhere := listener{brokers: []string{refusing(t)}}
	wantOpenError(t, nowhere.config(t, iamHeader+"awsProfileName=missing;"), "no AWS credentials", "missing")

	t.Setenv("AWS_CONFIG_FILE", writeFile(t, "[profile broken]\ncredential_process=echo "+canary))
	wantOpenError(t, nowhere.config(t, iamHeader+"awsProfileName=broken;"), "credential_process failed")

	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, ""))
	wantOpenError(t, nowhere.config(t, iamHeader+";"), "no AWS credentials", "AWS_ACCESS_KEY_ID")

	t.Setenv("AWS_REGION", "")
	_, err := Load(Flags{Brokers: anyBroker, ConfigFile: writeFile(t, iamHeader+";")})
	wantError(t, err, "set AWS_REGION")
}
