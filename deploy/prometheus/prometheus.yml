global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  # A token shows one namespace. For each further one, add a job whose name starts alike.
  - job_name: continuum
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["server:8000"]
