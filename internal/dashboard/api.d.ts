// What the pages read of the API. internal/web/openapi.yaml describes each field.

type Numbers = (number | null)[];
type Status = "ok" | "behind" | "unknown";
type Severity = "info" | "warning" | "critical";

interface Health { ok: boolean; error?: string }
interface ClusterStatus {
  cluster: string; fresh: boolean; error?: string; last_sweep: string | null; interval_seconds: number; sweeps: number;
  errors: { group?: string; message: string }[];
}
interface ServerStatus {
  version: string; time: string; clusters: ClusterStatus[]; history: Health; config: Health;
  receivers: (Health & { receiver: string })[]; warnings: string[];
}

interface TopicPartition { topic: string; partition: number }
interface BriefFinding { cause: string; severity: Severity; confidence: "certain" | "likely"; summary: string }
interface Finding extends BriefFinding {
  partitions: TopicPartition[]; explanation: string; evidence: Record<string, unknown>; advice: string;
}
interface Verdict {
  cluster: string; group: string; status: Status; lag_seconds: number | null; limit_seconds: number; complete: boolean;
  reason?: string; inactive: boolean; input_rate: number | null; consume_rate: number | null; trend: string;
  catch_up_seconds: number | null; members: number | null;
}
interface GroupSummary extends Verdict { finding: BriefFinding | null }
interface GroupList { total: number; groups: GroupSummary[] }
interface Flow extends TopicPartition { input_rate: number | null; consume_rate: number | null }
interface GroupReport extends Verdict {
  limit_in_seconds: number | null; retention_in_seconds: number | null; members_needed: number | null; findings: Finding[];
  watched_seconds: number; too_short_to_tell: string[]; partitions: Flow[];
}

interface Member { member_id: string; instance_id?: string; client_id: string; host: string }
interface PartitionLag extends TopicPartition {
  committed: number | null; lag_offsets: number | null; lost_offsets: number | null; lag_seconds: number | null;
  precision: string; error_seconds?: number; reason?: string; owner: Member | null; unfinished_offsets?: number;
  abandoned?: boolean; ignored?: boolean; reader_left?: string; open_transaction?: boolean; lower_bound?: boolean; bad_timestamp?: boolean;
}
interface DeadLetters {
  topic: string; top_error?: string; outstanding_reason?: string;
  outstanding: { own: number; unattributed: number; unread: number; oldest_seconds: number | null; unreadable_offsets?: string } | null;
}
interface KeySample extends TopicPartition {
  time: string; records: number; keyless: number; distinct_keys: number; top_keys: { key: string; records: number }[];
}
interface GroupLag {
  type: string; state: string; assignor?: string; partitions: PartitionLag[]; member_list: Member[] | null;
  dead_letters: DeadLetters[] | null; key_samples: KeySample[];
}

interface PartitionSeries extends TopicPartition {
  lag_seconds: Numbers; complete: boolean[]; lag_offsets: Numbers; input_rate: Numbers; consume_rate: Numbers;
}
interface Series {
  step_seconds: number; times: string[]; lag_seconds: Numbers; complete: boolean[]; limit_seconds: Numbers;
  input_rate: Numbers; consume_rate: Numbers; members: Numbers; partitions: PartitionSeries[];
  partitions_omitted: number; damaged_blocks: number;
}
interface Sparkline { group: string; lag_seconds: Numbers; complete: boolean[] }
interface Sparklines { cluster: string; step_seconds: number; times: string[]; groups: Sparkline[] }

interface GroupEvent {
  kind: string; time: string; text: string; until?: string;
  cost?: { peak_lag_seconds: number | null; recover_seconds: number | null };
}
interface EventList { events: GroupEvent[]; truncated?: boolean }
interface FindingSpan { first_seen: string; last_seen: string; ongoing: boolean; ended_at?: string; worst_severity: Severity; finding: Finding }
interface FindingList { findings: FindingSpan[]; truncated: boolean }

interface Alert {
  id: string; cluster: string; group?: string; groups?: string[]; state: "pending" | "firing" | "resolved"; severity: Severity;
  rules: string[]; summary: string; findings: Finding[]; muted: boolean; since: string; fired_at?: string; resolved_at?: string; ending?: string;
}
interface AlertList { alerts: Alert[]; truncated?: boolean }
interface Mute { id: string; cluster?: string; group?: string; reason: string; until?: string; from_config: boolean; warning?: string }

/** The answer of each route that the pages get. */
interface Answers {
  status: ServerStatus; groups: GroupList; why: GroupReport; lag: GroupLag; alerts: AlertList; mutes: { mutes: Mute[] };
  "history/series": Series; "history/sparklines": Sparklines; "history/events": EventList;
  "history/findings": FindingList; "history/alerts": AlertList;
}
