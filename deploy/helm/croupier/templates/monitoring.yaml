{{- $labels := merge (include "croupier.labels" . | fromYaml) .Values.metrics.labels }}
{{- if .Values.metrics.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "croupier.labels" . | nindent 6 }}
  podMetricsEndpoints: [{port: metrics}]
{{- end }}
{{- if .Values.metrics.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels: {{ merge (dict) $labels (dict "grafana_dashboard" "1") | toJson }}
data:
  croupier.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
