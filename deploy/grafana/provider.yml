apiVersion: 1
providers:
  - name: Continuum
    type: file
    options:
      path: /etc/grafana/dashboards
