package testbed_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// Every permission test leans on this: a user can do what was granted and no more.
func TestSecureClusterEnforcesGrants(t *testing.T) {
	kafka := testbed.Secure(t)
	granted, other := kafka.Topic(1), kafka.Topic(1)
	admin := kadm.NewClient(kafka.User(testbed.DescribeTopic(granted)).Client())

	if _, err := admin.ListEndOffsets(t.Context(), granted); err != nil {
		t.Errorf("granted topic: %v", err)
	}
	if _, err := admin.ListEndOffsets(t.Context(), other); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("other topic: got %v, want a denial", err)
	}
}
