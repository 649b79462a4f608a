apiVersion: v1
kind: Service
metadata:
  name: keepup
  labels: {app.kubernetes.io/name: keepup}
spec:
  # Headless, since Prometheus must scrape each replica, and each has its own history and mutes.
  clusterIP: None
  # A monitor that cannot reach Kafka is not ready, and that is when it is wanted most.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: keepup}
  ports:
    - {name: http, port: 9470, targetPort: http}
