{{- $name := .Release.Name }}
{{- if not (regexMatch "^[a-z][-a-z0-9]*$" $name) }}
  {{- fail "the release's name must start with a letter, and have only letters, digits and dashes" }}
{{- end }}
# This gives rank 0 a name that the other ranks can look up.
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {batch.kubernetes.io/job-name: {{ quote $name }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ quote $name }}
spec:
  completionMode: Indexed
  completions: {{ int .Values.ranks }}
  parallelism: {{ int .Values.ranks }}
  # A rank that fails ends all the others, and each of them counts.
  backoffLimit: {{ mul .Values.retries .Values.ranks }}
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # When one rank's pod is evicted, every rank saves and exits with this status.
      - {action: Ignore, onExitCodes: {operator: In, values: [143]}}
  template:
    spec:
      subdomain: {{ quote $name }}
      restartPolicy: Never
      automountServiceAccountToken: false
      # The variables that describe services could be taken for Croupier's own.
      enableServiceLinks: false
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- with .Values.user }}
        runAsUser: {{ int . }}
        runAsGroup: {{ int . }}
        fsGroup: {{ int . }}
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: rank
          image: {{ quote .Values.image.name }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --run={{ $name }}
            - --checkpoint-dir=/data/{{ $name }}
            {{- /* Kubernetes would expand a $(NAME), unless its dollar sign is doubled. */}}
            {{- range .Values.args }}
            - {{ replace "$" "$$" . | toJson }}
            {{- end }}
          env:
            - name: CROUPIER_SERVER
              value: {{ .Values.servers }}-primary:7451{{ if .Values.pool }},{{ .Values.servers }}-pool:7451{{ end }}
            {{- if .Values.pool }}
            - {name: CROUPIER_POOL, value: "1"}
            {{- end }}
            - {name: CROUPIER_TLS_CA, value: /secrets/ca.pem}
            - {name: CROUPIER_TOKEN_FILE, value: /secrets/read-token}
            {{- if .Values.mutualTls }}
            - {name: CROUPIER_TLS_CERT, value: /secrets/client.pem}
            - {name: CROUPIER_TLS_KEY, value: /secrets/client.key}
            {{- end }}
            - {name: MASTER_ADDR, value: {{ $name }}-0.{{ $name }}}
            - {name: WORLD_SIZE, value: "{{ int .Values.ranks }}"}
            - name: RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - {name: LOCAL_RANK, value: "0"}
            - {name: LOCAL_WORLD_SIZE, value: "1"}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: data
          {{- with .Values.checkpointClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: secrets
          secret:
            secretName: {{ .Values.secret | default .Values.servers | quote }}
            defaultMode: 0440
            items:
              - {key: ca.pem, path: ca.pem}
              - {key: read-token, path: read-token}
              {{- if .Values.mutualTls }}
              - {key: client.pem, path: client.pem}
              - {key: client.key, path: client.key}
              {{- end }}
