{{- /* The labels of a StatefulSet's pods leave 52 characters for its name. */}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,43}$" .Release.Name) }}
  {{- fail "the release's name must start with a letter, and have at most 44 letters, digits and dashes" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-primary
  labels: {{- include "croupier.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "croupier.labels" . | nindent 4 }}
    app.kubernetes.io/component: primary
  ports: [{name: grpc, port: 7451, appProtocol: tcp}]
---
# A StatefulSet never runs two pods of one name, so the folder has one writer.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-primary
  labels: {{- include "croupier.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ .Release.Name }}-primary
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "croupier.labels" . | nindent 6 }}
      app.kubernetes.io/component: primary
  template: {{- include "croupier.pod" (list . "primary") | nindent 4 }}
{{- if not .Values.primary.storage.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-primary
  labels: {{- include "croupier.labels" . | nindent 4 }}
  # The data outlives `helm uninstall`.
  annotations: {helm.sh/resource-policy: keep}
spec: {{- include "croupier.claim" .Values.primary.storage | nindent 2 }}
{{- end }}
