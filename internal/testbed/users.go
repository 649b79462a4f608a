package testbed

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// User is a SCRAM-SHA-512 account on a Secure cluster.
type User struct {
	Name, Password string

	cluster *Cluster
}

// Grant allows one operation on one resource.
type Grant struct {
	Operation kmsg.ACLOperation
	Resource  kmsg.ACLResourceType
	Name      string
}

// DescribeGroup grants Describe on a group.
func DescribeGroup(name string) Grant {
	return Grant{kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeGroup, name}
}

// DescribeTopic grants Describe on a topic.
func DescribeTopic(name string) Grant {
	return Grant{kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, name}
}

// ReadTopic grants Read on a topic, which implies Describe.
func ReadTopic(name string) Grant {
	return Grant{kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, name}
}

// DescribeCluster grants Describe on the cluster.
func DescribeCluster() Grant {
	return Grant{kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeCluster, "kafka-cluster"}
}

// User creates an account that holds only these grants.
func (c *Cluster) User(grants ...Grant) User {
	c.t.Helper()
	user := User{Name: Name("user"), Password: rand.Text(), cluster: c}
	for _, grant := range grants {
		c.allow(user.Name, grant)
	}
	// Brokers apply changes in order, so once the login works the grants do too.
	altered, err := c.Admin.AlterUserSCRAMs(c.t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: user.Name, Password: user.Password, Mechanism: kadm.ScramSha512, Iterations: 4096}})
	c.check(err)
	c.check(altered.Error())
	client := user.Client()
	defer client.Close()
	Eventually(c.t, func() error { return client.Ping(c.t.Context()) })
	return user
}

func (c *Cluster) allow(user string, grant Grant) {
	c.t.Helper()
	request := kmsg.NewPtrCreateACLsRequest()
	request.Creations = []kmsg.CreateACLsRequestCreation{{
		ResourceType: grant.Resource, ResourceName: grant.Name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + user, Host: "*", Operation: grant.Operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}
	client := c.Client()
	defer client.Close()
	response, err := request.RequestWith(c.t.Context(), client)
	c.check(err)
	c.check(kerr.ErrorForCode(response.Results[0].ErrorCode))
}

// Allow adds grants. Brokers apply them a moment later, each in its own time.
func (u User) Allow(grants ...Grant) {
	u.cluster.t.Helper()
	for _, grant := range grants {
		u.cluster.allow(u.Name, grant)
	}
}

// Revoke takes grants away, likewise.
func (u User) Revoke(grants ...Grant) {
	c := u.cluster
	c.t.Helper()
	request := kmsg.NewPtrDeleteACLsRequest()
	for _, grant := range grants {
		request.Filters = append(request.Filters, kmsg.DeleteACLsRequestFilter{
			ResourceType: grant.Resource, ResourceName: &grant.Name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: new("User:" + u.Name), Operation: grant.Operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	client := c.Client()
	defer client.Close()
	response, err := request.RequestWith(c.t.Context(), client)
	c.check(err)
	for _, result := range response.Results {
		c.check(kerr.ErrorForCode(result.ErrorCode))
	}
}

// Options returns the client options that log in as the user.
func (u User) Options() []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(u.cluster.Brokers...),
		kgo.DialTLSConfig(&tls.Config{RootCAs: u.cluster.CA.Pool()}),
		kgo.SASL(scram.Auth{User: u.Name, Pass: u.Password}.AsSha512Mechanism()),
	}
}

// Client returns a client that logs in as the user.
func (u User) Client(options ...kgo.Opt) *kgo.Client {
	u.cluster.t.Helper()
	return u.cluster.client(slices.Concat(u.Options(), options))
}

// ConfigFile writes a Java client's properties for the user and returns their path.
func (u User) ConfigFile() string {
	c := u.cluster
	c.t.Helper()
	dir := c.t.TempDir()
	caPath, path := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "client.properties")
	c.check(os.WriteFile(caPath, c.CA.CertPEM, 0o600))
	c.check(os.WriteFile(path, fmt.Appendf(nil, `security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;
ssl.truststore.type=PEM
ssl.truststore.location=%s
`, u.Name, u.Password, filepath.ToSlash(caPath)), 0o600))
	return path
}
