package web

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var bothExporters = Options{CompatMetrics: []string{KafkaLagExporter, KafkaExporter, KafkaExporter}}

// series maps each sample's name and labels, as written, to its value.
type series map[string]string

// scrape fails unless Prometheus's parser takes the answer, no series repeats, and each family is in one piece.
func (c *client) scrape() series {
	c.t.Helper()
	body := c.get("/metrics", http.StatusOK).body
	parser := expfmt.NewTextParser(model.LegacyValidation)
	if _, err := parser.TextToMetricFamilies(strings.NewReader(body)); err != nil || !utf8.ValidString(body) {
		c.t.Fatalf("the scrape does not parse: %v", err)
	}
	all, family := series{}, ""
	for line := range strings.Lines(body) {
		if line[0] == '#' {
			family = strings.Fields(line)[2]
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		if _, repeated := all[line[:space]]; repeated || !strings.HasPrefix(line, family) {
			c.t.Fatalf("repeated, or outside its family: %s", line)
		}
		all[line[:space]] = strings.TrimSpace(line[space:])
	}
	return all
}

const absent = ""

func (s series) expect(t *testing.T, want series) {
	t.Helper()
	for name, value := range want {
		if s[name] != value {
			t.Errorf("%s is %q, want %q", name, s[name], value)
		}
	}
}

func TestMetrics(t *testing.T) {
	const shipping, audit = `{cluster="prod",group="shipping"`, `{cluster="prod",group="audit"`
	got := serve(t, newShop(), Options{Version: "v1.2.3"}).scrape()
	got.expect(t, series{
		`keepup_partition_lag_seconds` + shipping + `,topic="orders",partition="0"}`:      "1204.2",
		`keepup_partition_lag_seconds` + shipping + `,topic="orders",partition="1"}`:      "0",
		`keepup_partition_lag_unknown` + shipping + `,topic="orders",partition="1"}`:      absent,
		`keepup_partition_lag_seconds` + shipping + `,topic="legacy",partition="0"}`:      absent, // abandoned
		`keepup_partition_lag_offsets` + shipping + `,topic="orders",partition="0"}`:      "120",
		`keepup_partition_committed_offset` + shipping + `,topic="orders",partition="0"}`: "9000000100",
		`keepup_partition_end_offset{cluster="prod",topic="orders",partition="0"}`:        "9000000220",

		`keepup_group_lag_seconds` + shipping + `}`:                                    "1204.2",
		`keepup_group_lag_offsets` + shipping + `}`:                                    "120",
		`keepup_group_lost_offsets` + shipping + `}`:                                   "0",
		`keepup_group_limit_seconds` + shipping + `}`:                                  "120",
		`keepup_group_status` + shipping + `,status="behind"}`:                         "1",
		`keepup_group_status` + shipping + `,status="ok"}`:                             "0",
		`keepup_group_complete` + shipping + `}`:                                       "1",
		`keepup_group_input_offsets_per_second` + shipping + `}`:                       "10",
		`keepup_group_consumed_offsets_per_second` + shipping + `}`:                    "7.5",
		`keepup_group_catch_up_seconds` + shipping + `}`:                               "+Inf",
		`keepup_group_catch_up_seconds{cluster="prod",group="billing"}`:                "0",
		`keepup_group_limit_in_seconds` + shipping + `}`:                               "0",
		`keepup_group_retention_in_seconds` + shipping + `}`:                           "3600",
		`keepup_group_members` + shipping + `}`:                                        "2",
		`keepup_group_dead_letters_outstanding` + shipping + `,topic="orders-dlt"}`:    "7",
		`keepup_group_dead_letters_oldest_seconds` + shipping + `,topic="orders-dlt"}`: "90",
		`keepup_group_dead_letters_complete` + shipping + `,topic="returns-dlt"}`:      "0",
		`keepup_group_members_needed` + shipping + `}`:                                 "3",
		`keepup_group_inactive{cluster="prod",group="retired"}`:                        "1",
		`keepup_group_finding` + shipping + `,cause="stuck_partition"}`:                "1",
		`keepup_group_finding_severity` + shipping + `,cause="stuck_partition"}`:       "2",
		`keepup_group_finding` + shipping + `,cause="idle_members"}`:                   "1",
		`keepup_group_finding_severity` + shipping + `,cause="idle_members"}`:          "0",

		// Of audit's partitions, 0 is known, 1 has no leader, 2 was never committed and 3 is committed past its end.
		`keepup_group_status` + audit + `,status="unknown"}`:                      "1",
		`keepup_group_complete` + audit + `}`:                                     "0",
		`keepup_group_lag_seconds` + audit + `}`:                                  "3",
		`keepup_group_lag_offsets` + audit + `}`:                                  absent,
		`keepup_group_catch_up_seconds` + audit + `}`:                             absent,
		`keepup_partition_lag_seconds` + audit + `,topic="clicks",partition="1"}`: absent,
		`keepup_partition_lag_unknown` + audit + `,topic="clicks",partition="1"}`: "1",
		`keepup_partition_lag_offsets` + audit + `,topic="clicks",partition="1"}`: absent,
		`keepup_partition_lag_offsets` + audit + `,topic="clicks",partition="3"}`: absent,

		`keepup_alerts{cluster="prod",state="firing"}`:                "1",
		`keepup_alerts{cluster="prod",state="pending"}`:               "1",
		`keepup_alerts{cluster="dr",state="pending"}`:                 "0",
		`keepup_alert_firing` + shipping + `,rule="over_limit"}`:      "1",
		`keepup_alert_muted` + shipping + `,rule="over_limit"}`:       "0",
		`keepup_alert_firing` + audit + `,rule="blind"}`:              absent,
		`keepup_alert_muted{cluster="dr",group="",rule="blind"}`:      "1",
		`keepup_cluster_fresh{cluster="prod"}`:                        "1",
		`keepup_cluster_complete{cluster="dr"}`:                       "0",
		`keepup_cluster_errors{cluster="prod"}`:                       "1",
		`keepup_cluster_sweep_duration_seconds{cluster="prod"}`:       "0.25",
		`keepup_cluster_sweep_interval_seconds{cluster="prod"}`:       "10",
		`keepup_cluster_sweeps_total{cluster="prod"}`:                 "40",
		`keepup_cluster_sweep_failures_total{cluster="dr"}`:           "3",
		`keepup_cluster_last_sweep_timestamp_seconds{cluster="prod"}`: fmt.Sprint(swept.Unix()),
		`keepup_history_ok`:                                                    "1",
		`keepup_config_ok`:                                                     "0",
		`keepup_receiver_ok{receiver="pager"}`:                                 "0",
		`keepup_receiver_waiting{receiver="pager"}`:                            "1",
		`keepup_receiver_sent_total{receiver="pager"}`:                         "5",
		`keepup_receiver_failures_total{receiver="pager"}`:                     "2",
		`kafka_consumergroup_members{consumergroup="shipping"}`:                absent,
		`kafka_consumergroup_members{cluster="prod",consumergroup="shipping"}`: absent,
	})
	if got["go_goroutines"] == absent {
		t.Error("the process's own metrics are missing")
	}
}

func TestAClusterThatIsNotFreshHasNoLag(t *testing.T) {
	got := serve(t, newShop(), bothExporters).scrape()
	got.expect(t, series{
		`keepup_cluster_fresh{cluster="dr"}`:                                 "0",
		`keepup_cluster_errors{cluster="dr"}`:                                absent,
		`keepup_cluster_last_sweep_timestamp_seconds{cluster="dr"}`:          absent,
		`keepup_group_status{cluster="dr",group="billing",status="unknown"}`: "1",
	})
	for name := range got {
		if strings.Contains(name, `"dr"`) && (strings.Contains(name, "lag") || strings.Contains(name, "offset") || strings.Contains(name, "members")) {
			t.Errorf("%s is served", name)
		}
	}
}

func TestSeriesOutliveOwnersAndSeverities(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{})
	before := c.scrape()
	shop.edit(func(view *monitor.View) {
		g := groupNamed(view, "shipping")
		g.Group.Partitions[1].Owner, g.Group.Partitions[2].Owner = &lag.Owner{MemberID: "new", Host: "elsewhere"}, nil
		g.Report.Findings[0].Severity, g.Report.Findings[0].Confidence, g.Report.Status = diagnose.Warning, diagnose.Certain, diagnose.OK
	})
	after := c.scrape()
	for name := range before {
		if after[name] == absent {
			t.Errorf("%s ended", name)
		}
	}
}

func TestKafkaExporterSeries(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{CompatMetrics: []string{KafkaExporter}})
	c.scrape().expect(t, series{`kafka_consumergroup_members{cluster="prod",consumergroup="shipping"}`: "2"})

	shop.edit(func(view *monitor.View) { view.Clusters = view.Clusters[1:] })
	c.scrape().expect(t, series{
		`kafka_consumergroup_members{consumergroup="shipping"}`:                                     "2",
		`kafka_consumergroup_lag{consumergroup="shipping",topic="orders",partition="0"}`:            "120",
		`kafka_consumergroup_lag{consumergroup="shipping",topic="legacy",partition="0"}`:            "500",
		`kafka_consumergroup_current_offset{consumergroup="shipping",topic="orders",partition="1"}`: "50",
		`kafka_consumergroup_lag_sum{consumergroup="shipping",topic="orders"}`:                      "120",
		`kafka_consumergroup_current_offset_sum{consumergroup="shipping",topic="orders"}`:           "9000000150",
		`kafka_consumergroup_lag{consumergroup="audit",topic="clicks",partition="1"}`:               absent,
		`kafka_consumergroup_lag{consumergroup="audit",topic="clicks",partition="2"}`:               "-1",
		`kafka_consumergroup_current_offset{consumergroup="audit",topic="clicks",partition="2"}`:    "-1",
		`kafka_consumergroup_lag_sum{consumergroup="audit",topic="clicks"}`:                         absent,
		`kafka_topic_partition_current_offset{topic="orders",partition="1"}`:                        "50",
		`kafka_topic_partition_oldest_offset{topic="orders",partition="1"}`:                         "0",
		`kafka_topic_partitions{topic="clicks"}`:                                                    "4",
		`kafka_consumergroup_group_max_lag{cluster_name="prod",group="shipping"}`:                   absent,
	})
}

func TestKafkaLagExporterSeries(t *testing.T) {
	const (
		shipping = `{cluster_name="prod",group="shipping"`
		owned    = shipping + `,topic="orders",partition="0",member_host="/10.0.0.7",consumer_id="m-1",client_id="shipper"}`
		noOwner  = `,member_host="unknown",consumer_id="unknown",client_id="unknown"}`
		clicks   = `{cluster_name="prod",group="audit",topic="clicks",partition=`
	)
	serve(t, newShop(), Options{CompatMetrics: []string{KafkaLagExporter}}).scrape().expect(t, series{
		`kafka_consumergroup_group_offset` + owned:                                          "9000000100",
		`kafka_consumergroup_group_lag` + owned:                                             "120",
		`kafka_consumergroup_group_lag_seconds` + owned:                                     "1204.2",
		`kafka_consumergroup_group_lag_seconds` + clicks + `"1"` + noOwner:                  absent,
		`kafka_consumergroup_group_lag_seconds` + clicks + `"2"` + noOwner:                  "NaN",
		`kafka_consumergroup_group_max_lag` + shipping + `}`:                                "120",
		`kafka_consumergroup_group_sum_lag` + shipping + `}`:                                "120",
		`kafka_consumergroup_group_max_lag_seconds` + shipping + `}`:                        "1204.2",
		`kafka_consumergroup_group_topic_sum_lag` + shipping + `,topic="orders"}`:           "120",
		`kafka_consumergroup_group_topic_sum_lag` + shipping + `,topic="legacy"}`:           absent,
		`kafka_consumergroup_group_sum_lag{cluster_name="prod",group="audit"}`:              absent,
		`kafka_consumergroup_group_max_lag{cluster_name="prod",group="audit"}`:              "5",
		`kafka_partition_latest_offset{cluster_name="prod",topic="orders",partition="1"}`:   "50",
		`kafka_partition_earliest_offset{cluster_name="prod",topic="orders",partition="1"}`: "0",
		`kafka_consumergroup_members{cluster="prod",consumergroup="shipping"}`:              absent,
	})
}

// What such a partition holds is only an upper bound, and would set off existing rules on the sums.
func TestOtherExportersSumsLeaveOutWhatWasNeverCommitted(t *testing.T) {
	shop := newShop()
	shop.edit(func(view *monitor.View) {
		g := groupNamed(view, "audit").Group
		g.Partitions = []lag.Partition{g.Partitions[0], g.Partitions[2]}
	})
	serve(t, shop, bothExporters).scrape().expect(t, series{
		`kafka_consumergroup_lag_sum{cluster="prod",consumergroup="audit",topic="clicks"}`:          "5",
		`kafka_consumergroup_group_topic_sum_lag{cluster_name="prod",group="audit",topic="clicks"}`: "5",
		`kafka_consumergroup_group_sum_lag{cluster_name="prod",group="audit"}`:                      "5",
	})
}

func TestMetricsPassTheLinter(t *testing.T) {
	problems, err := promlint.New(strings.NewReader(serve(t, newShop(), bothExporters).get("/metrics", http.StatusOK).body)).Lint()
	if err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
}

func TestMetricsPassPromtool(t *testing.T) {
	testbed.NeedApache(t, "it needs promtool")
	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(serve(t, newShop(), bothExporters).get("/metrics", http.StatusOK).body)
	if output, err := promtool.CombinedOutput(); err != nil || len(output) > 0 {
		t.Fatalf("promtool, of Debian's package of that name: %v\n%s", err, output)
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range serve(t, newShop(), bothExporters).scrape() {
		name, _, _ = strings.Cut(name, "{")
		if name[0] == 'k' && !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
}

func TestAnyNamesGiveDistinctLabels(t *testing.T) {
	pieces := []string{"\xff", "\xef", "\xbf", "\xbd", "\ufffd", "ff", "ef", `\`, `"`, "\n", "n", "\r", "\x00", "é", "}"}
	name := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	testbed.Property(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 1, 200, rapid.ID).Draw(t, "names")
		var text bytes.Buffer
		e := &exposition{out: bufio.NewWriter(&text)}
		e.gauge("g", "Help.")
		for _, name := range names {
			e.sample(known(1), "group", name)
		}
		_ = e.out.Flush()
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(&text)
		if err != nil {
			t.Fatal(err)
		}
		var labels []string
		for i, metric := range families["g"].GetMetric() {
			label := metric.GetLabel()[0].GetValue()
			if changed := label != names[i]; changed != strings.ContainsRune(names[i], utf8.RuneError) || slices.Contains(labels, label) {
				t.Fatalf("%q became %q, after %q", names[i], label, labels)
			}
			labels = append(labels, label)
		}
	})
}
