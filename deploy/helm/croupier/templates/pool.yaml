# The service is headless, so its name stands for the address of every replica that is ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-pool
  labels: {{- include "croupier.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "croupier.labels" . | nindent 4 }}
    app.kubernetes.io/component: pool
  ports: [{name: grpc, port: 7451, appProtocol: tcp}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-pool
  labels: {{- include "croupier.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.pool.replicas }}
  serviceName: {{ .Release.Name }}-pool
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "croupier.labels" . | nindent 6 }}
      app.kubernetes.io/component: pool
  template: {{- include "croupier.pod" (list . "pool") | nindent 4 }}
  {{- if .Values.pool.storage.persistent }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{- include "croupier.claim" .Values.pool.storage | nindent 8 }}
  {{- end }}
---
# Draining nodes takes away one replica's cache at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-pool
  labels: {{- include "croupier.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "croupier.labels" . | nindent 6 }}
      app.kubernetes.io/component: pool
