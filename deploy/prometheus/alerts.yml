# Every server of a store reports the same series, so rules take the maximum before they add.
groups:
  - name: continuum
    rules:
      - alert: ContinuumDown
        expr: up{job=~"continuum.*"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} gives no metrics: it or its SQL store is down, or the token is revoked."

      - alert: ContinuumDegraded
        expr: min by (component) (continuum_component_up) == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.component }} is failing or out of reach."

      - alert: ContinuumNoWorker
        expr: max(continuum_workers) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No worker is running, so only the namespaces in use are looked after.

      - alert: ContinuumWorkerFailing
        expr: max(continuum_workers_failing) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A worker's job keeps failing. Its log names the job.

      - alert: ContinuumEmbeddingBacklog
        expr: max by (namespace) (min_over_time(continuum_unembedded[15m])) > 2000
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Many entries of {{ $labels.namespace }} lack vectors, and are found by keyword only."

      - alert: ContinuumSlowCalls
        expr: |
          histogram_quantile(0.95, sum by (namespace, call, le) (
            max by (namespace, process, call, le) (rate(continuum_call_seconds_bucket[5m]))
          )) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One {{ $labels.call }} in twenty takes over a second in {{ $labels.namespace }}."

      - alert: ContinuumNeedsAttention
        expr: max by (namespace) (continuum_health{verdict="attention"}) == 1
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.namespace }} needs attention. The dashboard gives the reason."
