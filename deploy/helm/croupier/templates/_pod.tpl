{{/* A server's pod. It takes a list of the chart's root and the role, "primary" or "pool". */}}
{{- define "croupier.pod" -}}
{{- $root := first . }}
{{- $role := last . }}
{{- $values := $root.Values }}
{{- $own := get $values $role }}
{{- $links := $values.links }}
{{- $primary := printf "%s-primary" $root.Release.Name }}

{{- $cache := include "croupier.mebibytes" $own.cache | atoi }}
{{- $shared := include "croupier.mebibytes" $own.sharedMemory | atoi }}
{{- $memory := add $cache (div $cache 4) $shared 512 }}
{{- if or $links.volumes $links.s3.roots }}
  {{- $memory = add $memory (min $cache 2048) }}
{{- end }}
{{- with $own.memory }}
  {{- $given := include "croupier.mebibytes" . | atoi }}
  {{- if lt $given $memory }}
    {{- fail (printf "%s.memory is %s, but with this cache the server needs %dMi" $role . $memory) }}
  {{- end }}
  {{- $memory = $given }}
{{- end }}

{{- $args := list "--data=/data/croupier" "--listen=[::]:7451" "--metrics=0.0.0.0:9451"
  (printf "--cache=%dMiB" $cache) (printf "--shared-memory=%dMiB" $shared)
  "--tls-cert=/secrets/server.pem" "--tls-key=/secrets/server.key"
  "--read-tokens=/secrets/read-token" "--write-tokens=/secrets/write-token" }}
{{- $keys := list "ca.pem" "server.pem" "server.key" "read-token" "write-token" "replica-token" }}
{{- /* These serve the readiness probe, and commands under `kubectl exec`. */}}
{{- $env := dict "CROUPIER_TLS_CA" "/secrets/ca.pem" "CROUPIER_TLS_SERVER_NAME" $primary
  "CROUPIER_TOKEN_FILE" "/secrets/write-token"
  "AWS_EC2_METADATA_DISABLED" (not $links.s3.instanceMetadata | toString) }}
{{- if eq $role "primary" }}
  {{- $args = append $args "--replica-tokens=/secrets/replica-token" }}
  {{- if $own.backupClaim }}
    {{- $args = append $args "--backup-dir=/backups/croupier" }}
  {{- end }}
{{- else }}
  {{- $args = concat $args (list (printf "--replica-of=%s:7451" $primary)
    "--primary-tls-ca=/secrets/ca.pem" "--primary-token-file=/secrets/replica-token") }}
{{- end }}
{{- if $values.mutualTls }}
  {{- $args = append $args "--tls-client-ca=/secrets/ca.pem" }}
  {{- $keys = concat $keys (list "client.pem" "client.key") }}
  {{- $env = merge $env
    (dict "CROUPIER_TLS_CERT" "/secrets/client.pem" "CROUPIER_TLS_KEY" "/secrets/client.key") }}
  {{- if eq $role "pool" }}
    {{- $args = concat $args
      (list "--primary-tls-cert=/secrets/client.pem" "--primary-tls-key=/secrets/client.key") }}
  {{- end }}
{{- end }}
{{- if $values.metrics.names }}
  {{- $args = append $args "--metrics-names" }}
{{- end }}
{{- range $links.volumes }}
  {{- $args = append $args (printf "--link-root=%s" .path) }}
{{- end }}
{{- range $links.s3.roots }}
  {{- $args = append $args (printf "--link-root=%s" .) }}
{{- end }}
{{- with $links.s3.endpoint }}
  {{- $env = set $env "AWS_ENDPOINT_URL" . }}
{{- end }}
{{- with $links.s3.region }}
  {{- $env = set $env "AWS_REGION" . }}
{{- end }}
{{- range $name, $value := $own.env }}
  {{- $env = set $env $name $value }}
{{- end -}}

metadata:
  labels:
    {{- include "croupier.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
  {{- if $values.metrics.annotations }}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9451"}
  {{- end }}
spec:
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  automountServiceAccountToken: false
  # The variables that describe services could be taken for Croupier's own.
  enableServiceLinks: false
  imagePullSecrets:
    {{- range $values.image.pullSecrets }}
    - name: {{ quote . }}
    {{- end }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "croupier.labels" $root | nindent 10 }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- with $values.user }}
    runAsUser: {{ int . }}
    runAsGroup: {{ int . }}
    fsGroup: {{ int . }}
    {{- end }}
    fsGroupChangePolicy: OnRootMismatch
  containers:
    - name: server
      image: {{ quote $values.image.name }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args:
        {{- range concat $args $own.args }}
        - {{ include "croupier.literal" . }}
        {{- end }}
      env:
        {{- range $name, $value := $env }}
        - {name: {{ quote $name }}, value: {{ include "croupier.literal" $value }}}
        {{- end }}
      {{- with $links.s3.secret }}
      envFrom: [{secretRef: {name: {{ quote . }}}}]
      {{- end }}
      ports:
        - {name: grpc, containerPort: 7451}
        - {name: metrics, containerPort: 9451}
      # Only readiness asks for data, so a replica is not restarted while it makes its first copy.
      startupProbe:
        httpGet: {port: metrics, path: /metrics}
        periodSeconds: 2
        timeoutSeconds: 10
        failureThreshold: 1800
      livenessProbe:
        httpGet: {port: metrics, path: /metrics}
        periodSeconds: 20
        timeoutSeconds: 10
        failureThreshold: 6
      readinessProbe:
        exec: {command: [croupier, health]}
        periodSeconds: 5
        timeoutSeconds: 10
      resources:
        requests: {cpu: {{ quote $own.cpu }}, memory: {{ $memory }}Mi}
        limits: {memory: {{ $memory }}Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: tmp, mountPath: /tmp}
        # Kubernetes would not update a file that was mounted by its subPath.
        - {name: secrets, mountPath: /secrets, readOnly: true}
        {{- if $own.backupClaim }}
        - {name: backups, mountPath: /backups}
        {{- end }}
        {{- range $number, $volume := $links.volumes }}
        - {name: link-{{ $number }}, mountPath: {{ quote $volume.path }}, readOnly: true}
        {{- end }}
  volumes:
    {{- if eq $role "primary" }}
    - name: data
      persistentVolumeClaim: {claimName: {{ $own.storage.existingClaim | default $primary | quote }}}
    {{- else if not $own.storage.persistent }}
    - {name: data, emptyDir: {sizeLimit: {{ quote $own.storage.size }}}}
    {{- end }}
    - {name: tmp, emptyDir: {}}
    - name: secrets
      secret:
        secretName: {{ $values.secret | default $root.Release.Name | quote }}
        defaultMode: 0440
        items:
          {{- range $keys }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    {{- with $own.backupClaim }}
    - {name: backups, persistentVolumeClaim: {claimName: {{ quote . }}}}
    {{- end }}
    {{- range $number, $volume := $links.volumes }}
    - name: link-{{ $number }}
      persistentVolumeClaim: {claimName: {{ quote $volume.claim }}, readOnly: true}
    {{- end }}
{{- end }}
