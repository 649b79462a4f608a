package docs_test

import (
	"fmt"
	"strings"

	"github.com/keepup-kafka/keepup/docs"
)

func Example() {
	fmt.Println(strings.Contains(docs.Runbook, "## stuck_partition"))
	// Output: true
}
