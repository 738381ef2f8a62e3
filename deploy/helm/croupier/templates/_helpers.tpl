{{/* The labels that select a release's pods. */}}
{{- define "croupier.labels" -}}
app.kubernetes.io/name: croupier
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Quotes an argument or a variable's value, so that Kubernetes expands no $(NAME) in it. */}}
{{- define "croupier.literal" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}

{{/* Turns a size that the schema has accepted into a number of MiB. */}}
{{- define "croupier.mebibytes" -}}
{{ mul (regexFind "^[0-9]+" . | atoi) (get (dict "Mi" 1 "Gi" 1024 "Ti" 1048576) (trunc -2 .)) }}
{{- end }}

{{/* The specification of a claim. It takes the `storage` of the primary or of the pool. */}}
{{- define "croupier.claim" -}}
accessModes: [ReadWriteOnce]
resources: {requests: {storage: {{ quote .size }}}}
{{- with .className }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}
