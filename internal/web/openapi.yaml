openapi: 3.0.3
info:
  title: Keepup
  version: "1"
  description: >-
    Lag, diagnoses, history and alerts from `keepup serve`. A null is unknown, never zero.
    Fields and the values of enums will be added, so ignore those that you do not know.
    Unknown parameters and fields in a request are refused. Text may quote Kafka: escape it wherever it is shown.
security: [{}, {basic: []}]

paths:
  /metrics:
    get:
      operationId: metrics
      summary: The last sweep, in Prometheus's text format.
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: healthz
      summary: Answers while the process lives.
      responses:
        "200": {description: Alive., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: readyz
      summary: Whether at least one cluster is fresh.
      responses:
        "200": {description: Ready., content: {application/json: {schema: {$ref: "#/components/schemas/Readiness"}}}}
        "503": {description: No cluster is fresh., content: {application/json: {schema: {$ref: "#/components/schemas/Readiness"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      operationId: openapi
      summary: This file.
      responses:
        "200": {description: This file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/status:
    get:
      operationId: status
      summary: The monitor's own health.
      responses:
        "200": {description: The status., content: {application/json: {schema: {$ref: "#/components/schemas/ServerStatus"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/groups:
    get:
      operationId: listGroups
      summary: Groups, worst first.
      description: Behind, then unknown, then those with a warning, then the rest, then the inactive. Within each, the greatest lag first.
      parameters:
        - $ref: "#/components/parameters/ClusterFilter"
        - {name: search, in: query, description: "Text that the name holds, in any case.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 2000}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200": {description: The groups., content: {application/json: {schema: {$ref: "#/components/schemas/GroupList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/why:
    get:
      operationId: why
      summary: One group's diagnosis, with its latest events.
      parameters:
        - $ref: "#/components/parameters/Group"
        - $ref: "#/components/parameters/Cluster"
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        "404": {$ref: "#/components/responses/NoSuchGroup"}
        "503": {$ref: "#/components/responses/CannotTell"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/lag:
    get:
      operationId: lag
      summary: One group's partitions and members.
      parameters:
        - $ref: "#/components/parameters/Group"
        - $ref: "#/components/parameters/Cluster"
      responses:
        "200": {description: The group., content: {application/json: {schema: {$ref: "#/components/schemas/GroupLag"}}}}
        "404": {$ref: "#/components/responses/NoSuchGroup"}
        "503": {$ref: "#/components/responses/CannotTell"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/coverage:
    get:
      operationId: coverage
      summary: Whether anyone would hear of it if one group fell behind.
      parameters:
        - $ref: "#/components/parameters/Group"
        - $ref: "#/components/parameters/Cluster"
      responses:
        "200": {description: Its limit and receivers., content: {application/json: {schema: {$ref: "#/components/schemas/Coverage"}}}}
        "404": {$ref: "#/components/responses/NoSuchGroup"}
        "503": {$ref: "#/components/responses/CannotTell"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/series:
    get:
      operationId: series
      summary: One group's lag and rates over time. The range defaults to the last hour.
      parameters:
        - $ref: "#/components/parameters/Group"
        - $ref: "#/components/parameters/Cluster"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - {name: points, in: query, description: At most so many., schema: {type: integer, minimum: 1, maximum: 10000, default: 721}}
        - name: partitions
          in: query
          description: At most so many, the worst by peak lag. Fewer where points times partitions would pass 250,000.
          schema: {type: integer, minimum: 1, maximum: 2000, default: 100}
      responses:
        "200": {description: The series., content: {application/json: {schema: {$ref: "#/components/schemas/Series"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/sparklines:
    get:
      operationId: sparklines
      summary: The recent lag of every group of a cluster. The range defaults to the last hour, and reaches back six.
      parameters:
        - {name: cluster, in: query, description: Needed when the server watches several., schema: {type: string}}
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - {name: points, in: query, description: At most so many., schema: {type: integer, minimum: 1, maximum: 121, default: 61}}
      responses:
        "200": {description: The lines., content: {application/json: {schema: {$ref: "#/components/schemas/Sparklines"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/events:
    get:
      operationId: listEvents
      summary: Events, the latest first.
      parameters:
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ClusterFilter"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Limit"
        - {name: kind, in: query, explode: false, schema: {type: array, items: {$ref: "#/components/schemas/EventKind"}}}
      responses:
        "200": {description: The events., content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/findings:
    get:
      operationId: listFindings
      summary: Findings and how long each lasted, the latest to begin first.
      parameters:
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ClusterFilter"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": {description: The findings., content: {application/json: {schema: {$ref: "#/components/schemas/FindingList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/history/alerts:
    get:
      operationId: listPastAlerts
      summary: Alerts that have fired, the latest to begin first.
      parameters:
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ClusterFilter"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": {description: The alerts., content: {application/json: {schema: {$ref: "#/components/schemas/AlertList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/alerts:
    get:
      operationId: listAlerts
      summary: Alerts that are pending or firing. It needs no history.
      parameters:
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ClusterFilter"
      responses:
        "200": {description: The alerts., content: {application/json: {schema: {$ref: "#/components/schemas/AlertList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/mutes:
    get:
      operationId: listMutes
      summary: The mutes in force, or those of them that cover a group or a cluster.
      parameters:
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ClusterFilter"
      responses:
        "200": {description: The mutes., content: {application/json: {schema: {$ref: "#/components/schemas/MuteList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addMute
      summary: Holds back notifications until a set time.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewMute"}}}}
      responses:
        "201": {description: The mute., content: {application/json: {schema: {$ref: "#/components/schemas/Mute"}}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/mutes/{id}:
    delete:
      operationId: removeMute
      summary: Ends a mute that was made through the API.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/marks:
    post:
      operationId: addMark
      summary: Records a deploy marker for each matching group.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewMark"}}}}
      responses:
        "201": {description: The events that it made., content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    basic: {type: http, scheme: basic, description: When the web config has users.}

  parameters:
    Group: {name: group, in: query, required: true, description: The exact name., schema: {type: string}}
    Cluster: {name: cluster, in: query, description: Needed unless exactly one cluster has the group., schema: {type: string}}
    GroupFilter: {name: group, in: query, description: Only the group of this exact name., schema: {type: string}}
    ClusterFilter: {name: cluster, in: query, description: Only this cluster., schema: {type: string}}
    From: {name: from, in: query, description: "An RFC 3339 time, or how long ago, such as 90m.", schema: {type: string}}
    To: {name: to, in: query, description: As from., schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 5000, default: 500}}

  responses:
    Text: {description: Plain text., content: {text/plain: {schema: {type: string}}}}
    Error: {description: The cause and the fix., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    NoSuchGroup: {description: There is no such group or cluster., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    CannotTell: {description: The group may be where the monitor cannot see just now., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}

  schemas:
    Time: {type: string, format: date-time}
    Times: {type: array, description: When each point's step begins., items: {$ref: "#/components/schemas/Time"}}
    Numbers: {type: array, description: One for each time. A null is unknown or a gap., items: {type: number, nullable: true}}
    Completeness: {type: array, description: One for each time. False where the true peak may be higher., items: {type: boolean}}
    Status: {type: string, enum: [ok, behind, unknown], description: A group with an unknown partition is never ok.}
    Trend: {type: string, enum: [keeping_up, catching_up, not_gaining, unknown]}
    Severity: {type: string, enum: [info, warning, critical]}
    Confidence: {type: string, enum: [certain, likely]}
    EventKind: {type: string, enum: [rebalance, member_joined, member_left, offset_reset, partitions_added, deploy]}
    Cause:
      type: string
      enum: [partition_offline, offset_reset, open_transaction, backpressure, rebalance_loop, deploy_rebalance, no_consumers,
        unread_topic, unread_partitions, unowned_partition, stuck_member, stuck_partition, hot_partition, processing_slowed, burst, uneven_assignment,
        slow_member, partition_ceiling, slow_consumers, retention_loss, retention_risk, dead_letters, idle_members]

    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Health:
      type: object
      required: [ok]
      properties:
        ok: {type: boolean}
        error: {type: string}
    Readiness:
      type: object
      properties:
        ok: {type: boolean}
        error: {type: string}
        clusters: {type: array, items: {$ref: "#/components/schemas/Freshness"}}
    Freshness:
      type: object
      required: [cluster, fresh]
      properties:
        cluster: {type: string}
        fresh: {type: boolean}
        error: {type: string}
    ServerStatus:
      type: object
      required: [version, time, clusters, history, config, receivers, warnings]
      properties:
        version: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        clusters: {type: array, items: {$ref: "#/components/schemas/ClusterStatus"}}
        history: {$ref: "#/components/schemas/Health"}
        config: {$ref: "#/components/schemas/Health"}
        receivers: {type: array, items: {$ref: "#/components/schemas/ReceiverStatus"}}
        warnings: {type: array, items: {type: string}, description: "Settings that were accepted and will lose pages, such as a pattern that matches no group."}
    ClusterStatus:
      type: object
      required: [cluster, fresh, last_sweep, sweep_seconds, interval_seconds, sweeps, sweep_failures, groups, errors]
      properties:
        cluster: {type: string}
        fresh: {type: boolean, description: "False before the first sweep, after a failed one, and when sweeps are overdue. Every group is then unknown."}
        error: {type: string, description: Why it is not fresh.}
        last_sweep: {type: string, format: date-time, nullable: true, description: The last that succeeded.}
        sweep_seconds: {type: number, nullable: true}
        interval_seconds: {type: number}
        sweeps: {type: integer, description: Failed ones too.}
        sweep_failures: {type: integer}
        groups: {type: integer}
        errors: {type: array, items: {$ref: "#/components/schemas/SweepError"}}
    SweepError:
      type: object
      description: Something that was asked for and is missing from the sweep.
      required: [message]
      properties:
        group: {type: string}
        broker: {type: integer}
        message: {type: string}
        unmatched: {type: boolean, description: A pattern or topic matched nothing. No group is hidden by this.}
    ReceiverStatus:
      type: object
      required: [receiver, ok, sent, failures, waiting]
      properties:
        receiver: {type: string}
        ok: {type: boolean, description: False when the last attempt failed.}
        error: {type: string}
        sent: {type: integer}
        failures: {type: integer}
        waiting: {type: integer}

    GroupList:
      type: object
      required: [clusters, total, groups]
      properties:
        clusters: {type: array, description: Groups may be missing where one is not fresh., items: {$ref: "#/components/schemas/ClusterStatus"}}
        total: {type: integer, description: "How many match, on all pages."}
        groups: {type: array, items: {$ref: "#/components/schemas/GroupSummary"}}
    GroupSummary:
      type: object
      description: The fields mean what they do in a Report.
      required: [cluster, group, status, lag_seconds, limit_seconds, complete, inactive, input_rate, consume_rate, trend, catch_up_seconds, members, finding]
      properties:
        cluster: {type: string}
        group: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        lag_seconds: {type: number, nullable: true}
        limit_seconds: {type: number}
        complete: {type: boolean}
        reason: {type: string}
        inactive: {type: boolean}
        input_rate: {type: number, nullable: true}
        consume_rate: {type: number, nullable: true}
        trend: {$ref: "#/components/schemas/Trend"}
        catch_up_seconds: {type: number, nullable: true}
        members: {type: integer, nullable: true}
        finding: {$ref: "#/components/schemas/FirstFinding"}
    FirstFinding:
      type: object
      nullable: true
      required: [cause, severity, confidence, summary]
      properties:
        cause: {$ref: "#/components/schemas/Cause"}
        severity: {$ref: "#/components/schemas/Severity"}
        confidence: {$ref: "#/components/schemas/Confidence"}
        summary: {type: string}
    Report:
      type: object
      required: [cluster, group, time, status, lag_seconds, limit_seconds, complete, inactive, input_rate, consume_rate, trend, catch_up_seconds,
        limit_in_seconds, retention_in_seconds, members, members_needed, member_capacity, findings, watched_seconds, too_short_to_tell, partitions, events]
      properties:
        cluster: {type: string}
        group: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        status: {$ref: "#/components/schemas/Status"}
        lag_seconds: {type: number, nullable: true, description: That of the worst partition that is known.}
        limit_seconds: {type: number}
        complete: {type: boolean, description: Every partition's lag is known.}
        reason: {type: string, description: Why it is not complete.}
        inactive: {type: boolean, description: It was never seen to have members or to commit.}
        input_rate: {type: number, nullable: true, description: Offsets a second.}
        consume_rate: {type: number, nullable: true, description: Offsets a second.}
        trend: {$ref: "#/components/schemas/Trend"}
        catch_up_seconds: {type: number, nullable: true, description: Null when the group is not gaining. 0 when it has no backlog.}
        limit_in_seconds: {type: number, nullable: true, description: "When the lag will pass the limit, while a fault makes it grow."}
        retention_in_seconds: {type: number, nullable: true, description: When unread records will be deleted. Null if no loss is in sight.}
        members: {type: integer, nullable: true}
        members_needed: {type: integer, nullable: true, description: How many would keep up. Null unless they were seen at full stretch.}
        member_capacity: {type: number, nullable: true, description: The offsets a second that one member gets done. Null unless some are at full stretch.}
        findings: {type: array, description: The root cause first., items: {$ref: "#/components/schemas/Finding"}}
        watched_seconds: {type: number}
        too_short_to_tell: {type: array, description: What a longer watch would settle., items: {type: string}}
        partitions: {type: array, items: {$ref: "#/components/schemas/Flow"}}
        events: {type: array, description: "The latest 20, and the latest deploy and offset reset. The latest first.", items: {$ref: "#/components/schemas/Event"}}
        events_error: {type: string, description: Why the events could not be read.}
    Flow:
      type: object
      required: [topic, partition, lag_seconds, lag_offsets, input_rate, consume_rate]
      properties:
        topic: {type: string}
        partition: {type: integer}
        lag_seconds: {type: number, nullable: true}
        lag_offsets: {type: integer, format: int64, nullable: true}
        input_rate: {type: number, nullable: true}
        consume_rate: {type: number, nullable: true}
    Finding:
      type: object
      required: [cause, severity, confidence, partitions, summary, explanation, evidence, advice]
      properties:
        cause: {$ref: "#/components/schemas/Cause"}
        severity: {$ref: "#/components/schemas/Severity"}
        confidence: {$ref: "#/components/schemas/Confidence"}
        partitions: {type: array, items: {$ref: "#/components/schemas/TopicPartition"}}
        summary: {type: string}
        explanation: {type: string, description: The evidence in sentences.}
        evidence: {type: object, additionalProperties: true, description: What was measured. The names depend on the cause.}
        advice: {type: string}
    TopicPartition:
      type: object
      required: [topic, partition]
      properties:
        topic: {type: string}
        partition: {type: integer}

    GroupLag:
      type: object
      description: A group of `keepup lag --json`, with its members.
      required: [cluster, time, group, type, state, members, lag_seconds, complete, partitions, member_list, dead_letters, key_samples]
      properties:
        cluster: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        group: {type: string}
        type: {type: string, description: "As Kafka names it: classic, consumer, share or streams."}
        state: {type: string}
        members: {type: integer, nullable: true}
        lag_seconds: {type: number, nullable: true}
        complete: {type: boolean}
        reason: {type: string, description: Why partitions may be missing from the list.}
        partitions: {type: array, items: {$ref: "#/components/schemas/PartitionLag"}}
        member_list: {type: array, nullable: true, description: It includes those that own nothing., items: {$ref: "#/components/schemas/Member"}}
        assignor: {type: string}
        dead_letters: {type: array, nullable: true, items: {$ref: "#/components/schemas/DeadLetters"}}
        key_samples: {type: array, items: {$ref: "#/components/schemas/KeySample"}}
    KeySample:
      type: object
      description: The latest records of a partition that is behind and has more input than its siblings.
      required: [topic, partition, time, records, keyless, distinct_keys, top_keys]
      properties:
        topic: {type: string}
        partition: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        records: {type: integer}
        keyless: {type: integer}
        distinct_keys: {type: integer}
        top_keys: {type: array, items: {$ref: "#/components/schemas/KeyCount"}}
    KeyCount:
      type: object
      required: [key, records]
      properties:
        key: {type: string, description: "Clipped, in hex where it is not text, and empty when keys are redacted."}
        records: {type: integer}
    Coverage:
      type: object
      required: [cluster, group, limit_seconds, limit_configured, alerts, muted, receivers, dead_letter_topics]
      properties:
        cluster: {type: string}
        group: {type: string}
        limit_seconds: {type: number}
        limit_configured: {type: boolean, description: False for the built-in default.}
        alerts: {type: boolean, description: False for an inactive group that the config does not name.}
        muted: {type: boolean}
        receivers: {type: array, items: {$ref: "#/components/schemas/ReceiverStatus"}}
        dead_letter_topics: {type: array, items: {type: string}, description: Those that the config names.}
    PartitionLag:
      type: object
      required: [topic, partition, committed, start, end, lag_offsets, lost_offsets, lag_seconds, precision, owner]
      properties:
        topic: {type: string}
        partition: {type: integer}
        committed: {type: integer, format: int64, nullable: true}
        start: {type: integer, format: int64, nullable: true}
        end: {type: integer, format: int64, nullable: true}
        lag_offsets: {type: integer, format: int64, nullable: true}
        lost_offsets: {type: integer, format: int64, nullable: true}
        lag_seconds: {type: number, nullable: true}
        precision: {type: string, enum: [exact, estimated, unknown]}
        error_seconds: {type: number, description: "The bound on an estimate, where one is known."}
        reason: {type: string, description: Why it is not exact.}
        owner: {$ref: "#/components/schemas/Member"}
        unfinished_offsets: {type: integer, format: int64, description: Less the work done out of order. Only groups on the library have it.}
        waiting_offset: {type: integer, format: int64, description: The record that the group is waiting on.}
        abandoned: {type: boolean, description: "It is left out of the group's lag: the group has moved away from the topic, or it is ignored."}
        ignored: {type: boolean, description: "Nobody reads it, and ignore_unread says that this is intended."}
        reader_left: {type: string, format: date-time, description: "When the last member that subscribed to the topic was seen to have left, with none in its place."}
        never_read: {type: boolean, description: "The group has no members, and has commits in other partitions of the topic but none here."}
        awaits_read: {type: boolean, description: It is maybe_marker only until its turn to be read comes.}
        open_transaction: {type: boolean, description: The waiting record's transaction has not ended.}
        past_end: {type: boolean, description: The commit lies beyond the end of the log.}
        maybe_marker: {type: boolean, description: What is left may be a transaction marker or aborted records.}
        lower_bound: {type: boolean, description: The lag may be anything above lag_seconds.}
        bad_timestamp: {type: boolean, description: The waiting record's timestamp is missing or is not when it arrived.}
    Member:
      type: object
      nullable: true
      required: [member_id, client_id, host]
      properties:
        member_id: {type: string}
        instance_id: {type: string}
        client_id: {type: string}
        host: {type: string}
    DeadLetters:
      type: object
      description: What has reached a dead-letter topic since the monitor first saw it.
      required: [topic, own, unattributed, outstanding]
      properties:
        topic: {type: string}
        own: {type: integer, description: Records whose header names this group.}
        unattributed: {type: integer, description: Records that name no group or were not read.}
        top_error: {type: string, description: "The commonest error of what is outstanding or, while that is unknown, of the latest arrivals."}
        reason: {type: string, description: Why the counts may have fallen behind.}
        outstanding: {$ref: "#/components/schemas/Outstanding"}
        outstanding_reason: {type: string, description: Why outstanding is null.}
    Outstanding:
      type: object
      nullable: true
      description: The dead letters still in the topic, whenever they came, that were neither replayed nor discarded.
      required: [own, unattributed, unread, oldest_seconds]
      properties:
        own: {type: integer}
        unattributed: {type: integer, description: Records that name no group.}
        unread: {type: integer, description: "Offsets not read yet, which may hold any group's."}
        oldest_seconds: {type: number, nullable: true}
        unreadable_offsets: {type: string, description: "The first few batches that cannot be read, as --offsets takes them. They count as unattributed."}

    Series:
      type: object
      description: Each point holds the peak of a lag, the mean of a rate, and the lowest limit and member count.
      required: [cluster, group, step_seconds, times, lag_seconds, complete, limit_seconds, input_rate, consume_rate, members, partitions, partitions_omitted, damaged_blocks]
      properties:
        cluster: {type: string}
        group: {type: string}
        step_seconds: {type: number}
        times: {$ref: "#/components/schemas/Times"}
        lag_seconds: {$ref: "#/components/schemas/Numbers"}
        complete: {$ref: "#/components/schemas/Completeness"}
        limit_seconds: {$ref: "#/components/schemas/Numbers"}
        input_rate: {$ref: "#/components/schemas/Numbers"}
        consume_rate: {$ref: "#/components/schemas/Numbers"}
        members: {$ref: "#/components/schemas/Numbers"}
        partitions: {type: array, items: {$ref: "#/components/schemas/PartitionSeries"}}
        partitions_omitted: {type: integer}
        damaged_blocks: {type: integer, description: Stored blocks that could not be read. They show as gaps.}
    PartitionSeries:
      type: object
      required: [topic, partition, lag_seconds, complete, lag_offsets, input_rate, consume_rate]
      properties:
        topic: {type: string}
        partition: {type: integer}
        lag_seconds: {$ref: "#/components/schemas/Numbers"}
        complete: {$ref: "#/components/schemas/Completeness"}
        lag_offsets: {$ref: "#/components/schemas/Numbers"}
        input_rate: {$ref: "#/components/schemas/Numbers"}
        consume_rate: {$ref: "#/components/schemas/Numbers"}
    Sparklines:
      type: object
      required: [cluster, step_seconds, times, groups, truncated]
      properties:
        cluster: {type: string}
        step_seconds: {type: number}
        times: {$ref: "#/components/schemas/Times"}
        groups: {type: array, items: {$ref: "#/components/schemas/Sparkline"}}
        truncated: {type: boolean, description: "There were over 10,000 groups."}
    Sparkline:
      type: object
      required: [group, lag_seconds, complete]
      properties:
        group: {type: string}
        lag_seconds: {$ref: "#/components/schemas/Numbers"}
        complete: {$ref: "#/components/schemas/Completeness"}
    EventList:
      type: object
      required: [events]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        truncated: {type: boolean, description: There are earlier ones past the limit.}
    Event:
      type: object
      required: [cluster, group, kind, time, text]
      properties:
        cluster: {type: string}
        group: {type: string}
        kind: {$ref: "#/components/schemas/EventKind"}
        time: {$ref: "#/components/schemas/Time"}
        subject: {type: string, description: "The member's id, the topic, or the deploy's text."}
        text: {type: string}
        until: {type: string, format: date-time, description: When a rebalance was first seen to be over.}
        cost: {$ref: "#/components/schemas/DeployCost"}
    DeployCost:
      type: object
      required: [peak_lag_seconds, recover_seconds]
      properties:
        peak_lag_seconds: {type: number, nullable: true}
        recover_seconds: {type: number, nullable: true, description: Null until the lag is back to what it had been.}
    FindingList:
      type: object
      required: [findings, truncated]
      properties:
        findings: {type: array, items: {$ref: "#/components/schemas/FindingSpan"}}
        truncated: {type: boolean, description: There are earlier ones past the limit.}
    FindingSpan:
      type: object
      description: A run of sweeps in which a group had one cause. The finding is as it was last seen.
      required: [cluster, group, first_seen, last_seen, ongoing, worst_severity, finding]
      properties:
        cluster: {type: string}
        group: {type: string}
        first_seen: {$ref: "#/components/schemas/Time"}
        last_seen: {$ref: "#/components/schemas/Time"}
        ongoing: {type: boolean}
        ended_at: {type: string, format: date-time, description: Absent for one that was only lost sight of.}
        worst_severity: {$ref: "#/components/schemas/Severity"}
        finding: {$ref: "#/components/schemas/Finding"}

    AlertList:
      type: object
      required: [alerts]
      properties:
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        truncated: {type: boolean, description: There are earlier ones past the limit.}
    Alert:
      type: object
      description: One incident, of a group, of a group's dead letters, or of a whole cluster.
      required: [id, cluster, rules, state, severity, summary, findings, lag_seconds, limit_seconds, muted, since]
      properties:
        id: {type: string, description: "The same from start to end, through restarts."}
        cluster: {type: string}
        group: {type: string, description: Absent for an incident of the whole cluster.}
        groups: {type: array, description: Those that an incident of the cluster stands for. Absent when it concerns them all., items: {type: string}}
        fault: {type: string, description: "Names a fault of the cluster that began while its own incident was open, and so is an incident apart."}
        rules:
          type: array
          description: The gravest first.
          items: {type: string, enum: [over_limit, slow_catch_up, limit_forecast, retention_forecast, dead_letters, blind, partitions_offline]}
        state: {type: string, enum: [pending, firing, resolved]}
        severity: {$ref: "#/components/schemas/Severity"}
        summary: {type: string}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        lag_seconds: {type: number, nullable: true}
        limit_seconds: {type: number, nullable: true}
        muted: {type: boolean}
        since: {$ref: "#/components/schemas/Time"}
        fired_at: {$ref: "#/components/schemas/Time"}
        resolved_at: {$ref: "#/components/schemas/Time"}
        ending: {type: string, enum: [recovered, gone, unwatched, handed_over], description: Only recovered is good news.}
    MuteList:
      type: object
      required: [mutes]
      properties:
        mutes: {type: array, items: {$ref: "#/components/schemas/Mute"}}
    Mute:
      type: object
      required: [id, reason, from_config]
      properties:
        id: {type: string}
        cluster: {type: string, description: A pattern. Absent for all.}
        group: {type: string, description: A pattern. Absent for all.}
        reason: {type: string}
        until: {type: string, format: date-time, description: Absent only for one from the config.}
        from_config: {type: boolean, description: It cannot be removed through the API.}
        warning: {type: string, description: Present while it matches no watched group.}
    NewMute:
      type: object
      description: It needs a group or a cluster, and either for or until. It ends within a year.
      required: [reason]
      properties:
        cluster: {type: string, description: "A pattern, with * and ?."}
        group: {type: string, description: "A pattern, with * and ?."}
        reason: {type: string}
        for: {type: string, example: 2h}
        until: {$ref: "#/components/schemas/Time"}
    NewMark:
      type: object
      required: [text]
      properties:
        text: {type: string, description: "At most 1,000 bytes."}
        cluster: {type: string, description: "A pattern, with * and ?. The default is all."}
        group: {type: string, description: "A pattern, with * and ?. The default is all."}
        time: {type: string, format: date-time, description: "The default is now. It may not be in the future, or before the oldest history kept."}
