version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      # Imports run one way: cli -> web -> monitor -> {collect, history, notify} -> pure packages.
      # Each layer lists what it may import of ours, so a new package is refused until it has a place.
      rules:
        pure:
          list-mode: strict
          files: ["**/internal/{alert,diagnose,lag,ledger,plan,sched,wire,show}/*.go", "!$test"]
          allow:
            - bytes$
            - cmp$
            - container/heap$
            - encoding
            - errors$
            - fmt$
            - hash
            - iter$
            - maps$
            - math$
            - math/bits$
            - regexp$
            - slices$
            - sort$
            - strconv$
            - strings$
            - time$
            - unicode
            - github.com/keepup-kafka/keepup/internal/diagnose$
            - github.com/keepup-kafka/keepup/internal/lag$
            - github.com/keepup-kafka/keepup/internal/show$
            - github.com/keepup-kafka/keepup/internal/wire$
        io:
          list-mode: lax
          files: ["**/internal/{collect,connect,consumerconfig,history,keys,logs,notify,placement,records,wholefile,yamltree}/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup
              desc: this layer may import only the pure packages
          allow:
            - github.com/keepup-kafka/keepup/internal/alert$
            - github.com/keepup-kafka/keepup/internal/diagnose$
            - github.com/keepup-kafka/keepup/internal/lag$
            - github.com/keepup-kafka/keepup/internal/ledger$
            - github.com/keepup-kafka/keepup/internal/logs$
            - github.com/keepup-kafka/keepup/internal/placement$
            - github.com/keepup-kafka/keepup/internal/records$
            - github.com/keepup-kafka/keepup/internal/runbook$
            - github.com/keepup-kafka/keepup/internal/show$
            - github.com/keepup-kafka/keepup/internal/wire$
            - github.com/keepup-kafka/keepup/internal/yamltree$
        dlt:
          files: ["$all", "!**/internal/cli/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal/dlt
              desc: only the dlt commands write to Kafka
        config:
          files: ["**/internal/config/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal/monitor
              desc: the monitor imports the config
            - pkg: github.com/keepup-kafka/keepup/internal/web
              desc: web is above the monitor
        monitor:
          files: ["**/internal/monitor/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal/web
              desc: web imports the monitor
        web:
          files: ["**/internal/web/*.go", "!$test"]
          deny:
            - pkg: github.com/twmb/franz-go
              desc: a request never calls Kafka
            - pkg: github.com/keepup-kafka/keepup/internal/collect
              desc: a request never calls Kafka
        demo: # the monitor must find the demo's faults from the broker alone
          list-mode: lax
          files: ["**/internal/demo/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal
              desc: the shop knows nothing of the monitor but the names of its causes
          allow:
            - github.com/keepup-kafka/keepup/internal/diagnose$
        not-demo:
          files: ["$all", "!**/internal/cli/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal/demo
              desc: the demo gets no special path through the product
        library: # a program that imports only the root package compiles franz-go and little else
          list-mode: strict
          files: ["${config-path}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/twmb/franz-go/pkg/kerr$
            - github.com/twmb/franz-go/pkg/kgo$
            - github.com/twmb/franz-go/pkg/kmsg$
            - github.com/twmb/franz-go/pkg/kversion$
            - github.com/twmb/franz-go/pkg/sasl$
            - github.com/keepup-kafka/keepup/internal/sched$
            - github.com/keepup-kafka/keepup/internal/wire$
        sql: # the user chooses the driver
          list-mode: strict
          files: ["**/{inbox,outbox,sqlbox}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/google/uuid$
            - github.com/twmb/franz-go/pkg/kerr$
            - github.com/twmb/franz-go/pkg/kgo$
            - github.com/twmb/franz-go/pkg/kmsg$
            - github.com/keepup-kafka/keepup$
            - github.com/keepup-kafka/keepup/internal/sqlbox$
            - github.com/keepup-kafka/keepup/internal/sched$
        kit: # a user's test gets no special path through the library
          list-mode: strict
          files: ["**/keepuptest/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/twmb/franz-go/pkg
            - github.com/keepup-kafka/keepup$
            - github.com/keepup-kafka/keepup/internal/wire$
            - github.com/keepup-kafka/keepup/outbox$
        top:
          files: ["$all", "!**/cmd/keepup/*.go", "!$test"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal/cli
              desc: only main imports the commands
        product:
          files: ["$all", "!$test", "!**/internal/testbed/*.go", "!**/bench/**"]
          deny:
            - pkg: github.com/keepup-kafka/keepup/internal/testbed
              desc: the testbed is for tests and benchmarks
            - pkg: github.com/keepup-kafka/keepup/internal/released
              desc: it is for tests
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: a pure package takes now as an argument
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: internal/(alert|diagnose|lag|ledger|plan|sched|wire|show)/

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/keepup-kafka/keepup]
