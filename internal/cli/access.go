package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/show"
)

type accessReport struct {
	Security  string `json:"security"`
	Principal string `json:"principal,omitempty"`
	*collect.Access
}

func (a *app) accessCommand() *cobra.Command {
	var topics []string
	cmd := &cobra.Command{
		Use:   "access [GROUP...]",
		Short: "Test the connection and name each missing ACL",
		Long: `Test the connection to every broker, and name each missing ACL and what is lost without it.

Kafka hides groups and topics that you may not describe. Name the ones that you
expect, and they are checked too. The exit code is 1 when a broker does not
answer or a needed ACL is missing.`,
		Example:           "  keepup access -F client.properties shipping --topic orders",
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, groups []string) error {
			client, config, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			defer client.Close()
			options := collect.Options{Groups: lag.Select(groups...), Topics: lag.Select(topics...), Timeout: a.timeout}
			access, err := collect.New(client, options).CheckAccess(cmd.Context())
			if err != nil {
				return err
			}
			report := accessReport{config.String(), config.Principal(), access}
			if a.json {
				err = a.printJSON(report, "  ")
			} else {
				err = a.print(report.text())
			}
			return cmp.Or(err, report.verdict())
		},
	}
	cmd.Flags().StringSliceVarP(&topics, "topic", "t", nil, "check only topics that match this `pattern`")
	return cmd
}

func (r accessReport) verdict() error {
	switch {
	case slices.ContainsFunc(r.Brokers, func(b collect.BrokerAccess) bool { return b.Error != "" }):
		return badNews("not every broker answers")
	case slices.ContainsFunc(r.Missing, func(m collect.MissingACL) bool { return !m.Optional }):
		return badNews("ACLs are missing")
	case len(r.Errors) > 0:
		return fmt.Errorf("not everything could be checked: %s", errorText(r.Errors[0]))
	case r.Groups == 0 && slices.ContainsFunc(r.Missing, func(m collect.MissingACL) bool { return m.Resource == "cluster" }):
		return badNews("no group is visible: grant Describe on the groups, or name one to have it checked")
	default:
		return nil
	}
}

func (r accessReport) text() string {
	var out strings.Builder
	say := func(format string, args ...any) { out.WriteString(show.Line(fmt.Sprintf(format, args...)) + "\n") }
	say("Connected to cluster %s (%s).", r.ClusterID, r.Security)
	for _, broker := range r.Brokers {
		say("  broker %d at %s: %s", broker.ID, broker.Address, cmp.Or(broker.Error, "ok"))
	}
	say("%s and %s can be described.", show.Count(r.Groups, "group"), show.Count(r.Topics, "topic"))
	if len(r.Missing)+len(r.Errors) == 0 {
		say("No ACL is missing.")
	}
	for _, e := range r.Errors {
		say("Not checked: %s", errorText(e))
	}
	principal := show.ShellWord(cmp.Or(r.Principal, "User:NAME"))
	for _, alike := range sideBySide(r.Missing) {
		missing := alike[0]
		label, resource, target := "Missing", "a topic that Kafka will not name", " --topic TOPIC"
		if missing.Optional {
			label = "Optional"
		}
		if missing.Resource == "cluster" {
			resource, target = "the cluster", " --cluster"
		} else if missing.Name != "" {
			resource, target = fmt.Sprintf("%s %q", missing.Resource, missing.Name), ""
			for _, each := range alike {
				target += fmt.Sprintf(" --%s %s", each.Resource, show.ShellWord(each.Name))
			}
		}
		if len(alike) > 1 {
			resource = show.Count(len(alike), missing.Resource)
		}
		say("")
		say("%s: %s on %s. Without it, %s.", label, missing.Operation, resource, missing.Lost)
		say("  kafka-acls.sh --bootstrap-server BROKER --add --allow-principal %s --operation %s%s", principal, missing.Operation, target)
	}
	return out.String()
}

// sideBySide joins the optional rights that differ only in the name, as every topic may lack the same one.
func sideBySide(all []collect.MissingACL) (sets [][]collect.MissingACL) {
	for _, missing := range all {
		i := slices.IndexFunc(sets, func(set []collect.MissingACL) bool { return missing.Optional && set[0].Lost == missing.Lost })
		if i < 0 {
			i, sets = len(sets), append(sets, nil)
		}
		sets[i] = append(sets[i], missing)
	}
	return sets
}
