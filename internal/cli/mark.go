package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/show"
)

const maxMarkedNames = 5

type marks struct {
	Events []monitor.Marked `json:"events"`
}

func (a *app) markCommand() *cobra.Command {
	var remote server
	var mark struct {
		Text    string    `json:"text"`
		Cluster string    `json:"cluster,omitempty"`
		Group   string    `json:"group,omitempty"`
		Time    time.Time `json:"time,omitzero"`
	}
	cmd := &cobra.Command{
		Use:   "mark TEXT",
		Short: "Record a deploy on a running keepup serve",
		Long: `Record a deploy on a running keepup serve, which then measures its cost: peak lag and time to recover.

Without --group, every group is marked. It is an error when no group matches.`,
		Example: `  keepup mark 'shipping v2.4.1' --group 'shipping-*' --server http://127.0.0.1:9470`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the marker's text as one argument, in quotes: keepup mark 'shipping v2.4.1'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			api, err := a.apiClient(remote)
			if err != nil {
				return err
			}
			if api == nil {
				return errors.New("no server: pass --server URL, or set KEEPUP_SERVER")
			}
			var answer marks
			mark.Text = args[0]
			if err := api.call(cmd.Context(), http.MethodPost, "/api/v1/marks", mark, &answer); err != nil {
				return err
			}
			if len(answer.Events) == 0 {
				return api.notKeepup()
			}
			if a.json {
				return a.printJSON(answer, "  ")
			}
			return a.print(answer.text())
		},
	}
	flags := cmd.Flags()
	remote.flags(flags)
	singleFlag(flags, "group", "mark only groups that match this `pattern`", setText(&mark.Group))
	singleFlag(flags, "cluster", "mark only clusters that match this `pattern`", setText(&mark.Cluster))
	singleFlag(flags, "time", "the `time` at which the deploy began: 10m for ten minutes ago, or RFC 3339 (default now)", setTime(&mark.Time))
	return cmd
}

func (m marks) text() string {
	var names []string
	for _, event := range m.Events[:min(len(m.Events), maxMarkedNames)] {
		names = append(names, fmt.Sprintf("%s (%s)", event.Group, event.Cluster))
	}
	if more := len(m.Events) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %s more", show.Number(more)))
	}
	return show.Shorten(show.Line(fmt.Sprintf("Marked %s at %s: %s.", show.Count(len(m.Events), "group"),
		m.Events[0].Time.Format(time.RFC3339), strings.Join(names, ", ")))) + "\n"
}
