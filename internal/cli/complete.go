package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keepup-kafka/keepup/internal/show"
)

// completeGroups offers the cluster's group names to the shell. Trouble is not worth a message here.
func (a *app) completeGroups(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	client, _, err := a.open(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer client.Close()
	groups, _ := kadm.NewClient(client).ListGroups(ctx) // some brokers' groups are better than none
	var names []cobra.Completion
	for _, name := range groups.Groups() {
		// Some shells expand what they are offered, so only plain words are.
		if strings.HasPrefix(name, typed) && show.ShellWord(name) == name {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeOneGroup(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeGroups(cmd, args, typed)
}
