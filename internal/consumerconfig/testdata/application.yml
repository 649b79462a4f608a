server:
  port: 8080
spring:
  kafka:
    properties:
      max.poll.interval.ms: 1000
      sasl.jaas.config: 'PlainLoginModule required password="hunter2";'
    consumer:
      group-id: shipping
      enable-auto-commit: false
      max-poll-records: 100
      properties:
        "[max.poll.interval.ms]": 60000
        group:
          instance.id: ${POD_NAME}
