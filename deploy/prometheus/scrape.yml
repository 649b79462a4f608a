# Add this to prometheus.yml, with rules.yml and a file that holds the password beside it.
rule_files: [rules.yml]
scrape_configs:
  # The rules look for a job whose name starts with keepup.
  - job_name: keepup
    basic_auth: {username: prometheus, password_file: keepup-password}
    # Each replica behind the Service of deploy/kubernetes. Elsewhere, use static_configs.
    dns_sd_configs: [{names: [keepup.monitoring.svc.cluster.local], type: A, port: 9470}]
