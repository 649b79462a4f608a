package connect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	mskiam "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

var mskRegion = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:amazonaws\.com|api\.aws)\b`)

// iam finds AWS credentials as Amazon's Java login module does.
type iam struct {
	region, profile                string
	role, session, externalID      string
	stsRegion                      string
	keyID, secretKey, sessionToken string // to assume the role with, in place of the default chain

	mu       sync.Mutex
	provider aws.CredentialsProvider // made on first use, since that may touch the network
}

func iamLogin(s *settings, module jaas, mechanismName string, brokers []string) (*login, error) {
	option := func(key string) string { return s.use(module.options[key]).value }
	a := &iam{
		region:  cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		profile: option("awsProfileName"), stsRegion: option("awsStsRegion"),
		role: option("awsRoleArn"), session: cmp.Or(option("awsRoleSessionName"), "keepup"), externalID: option("awsRoleExternalId"),
		keyID: option("awsRoleAccessKeyId"), secretKey: option("awsRoleSecretAccessKey"), sessionToken: option("awsRoleSessionToken"),
	}
	if match := mskRegion.FindStringSubmatch(brokers[0]); match != nil {
		a.region = match[1]
	}
	if a.region == "" {
		return nil, fmt.Errorf("MSK IAM needs the cluster's region, and %s does not name it: set AWS_REGION", brokers[0])
	}
	l := &login{
		description: mechanismName + " with the default AWS credentials",
		advice:      "check that the IAM policy allows kafka-cluster:Connect on this cluster in " + a.region,
		user:        func() string { return "" }, // IAM policies apply, not ACLs
		mechanism:   mskiam.ManagedStreamingIAM(a.keys),
	}
	if a.role != "" {
		l.description = mechanismName + " with AWS role " + a.role
	} else if a.profile != "" {
		l.description = mechanismName + " with AWS profile " + a.profile
	}
	if mechanismName == "OAUTHBEARER" {
		l.mechanism = oauth.Oauth(a.token)
	}
	return l, nil
}

func (a *iam) keys(ctx context.Context) (mskiam.Auth, error) {
	keys, err := a.credentials(ctx)
	return mskiam.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "keepup"}, err
}

// token returns what MSK takes as a bearer token: a presigned URL, which nobody fetches.
func (a *iam) token(ctx context.Context) (oauth.Auth, error) {
	keys, err := a.credentials(ctx)
	if err != nil {
		return oauth.Auth{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet,
		"https://kafka."+a.region+".amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Expires=900", nil)
	if err != nil {
		return oauth.Auth{}, err
	}
	emptyBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, request, emptyBody, "kafka-cluster", a.region, time.Now())
	return oauth.Auth{Token: base64.RawURLEncoding.EncodeToString([]byte(signed + "&User-Agent=keepup"))}, err
}

func (a *iam) credentials(ctx context.Context) (keys aws.Credentials, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	provider, err := a.loadProvider(ctx)
	if err == nil {
		keys, err = provider.Retrieve(ctx)
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		err = errors.New("the profile's credential_process failed") // the SDK's error may quote its output
	}
	if err != nil {
		return keys, fmt.Errorf("no AWS credentials for MSK IAM: %w: check awsProfileName and awsRoleArn in sasl.jaas.config, "+
			"or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err)
	}
	return keys, nil
}

func (a *iam) loadProvider(ctx context.Context) (aws.CredentialsProvider, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.provider != nil {
		return a.provider, nil
	}
	// A broker ends the session when the credentials expire, so they are renewed well before.
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }
	base, err := config.LoadDefaultConfig(ctx, config.WithRegion(cmp.Or(a.stsRegion, a.region)),
		config.WithSharedConfigProfile(a.profile), config.WithCredentialsCacheOptions(renewEarly))
	if err != nil {
		return nil, err
	}
	a.provider = base.Credentials
	if a.role != "" {
		if a.keyID != "" {
			base.Credentials = credentials.NewStaticCredentialsProvider(a.keyID, a.secretKey, a.sessionToken)
		}
		a.provider = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), a.role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = a.session
			if a.externalID != "" {
				o.ExternalID = &a.externalID
			}
		}), renewEarly)
	}
	return a.provider, nil
}
