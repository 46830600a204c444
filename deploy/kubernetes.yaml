# Set the image and the ConfigMap's values, then: kubectl apply -f deploy/kubernetes.yaml
# The last object needs KEDA (keda.sh). Without that, remove it and use `kubectl scale`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: deadpan
data:
  DEADPAN_BROKERS: kafka.default.svc:9092  # In full, since KEDA looks it up from another namespace.
  DEADPAN_TOPICS: posts
  DEADPAN_OUTPUT: flags
  DEADPAN_DEAD_LETTER: dead-letters
  DEADPAN_GROUP: deadpan
  DEADPAN_MODELS: /var/lib/deadpan/models  # Your own bundles. While it is empty, the shipped ones serve.
  # The kubelet's probes and Prometheus reach the pod by its own address, not by loopback.
  DEADPAN_HTTP_HOST: 0.0.0.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: deadpan
spec:
  # No `replicas`, so that applying this again does not undo the autoscaler below.
  selector:
    matchLabels: {app.kubernetes.io/name: deadpan}
  template:
    metadata:
      labels: {app.kubernetes.io/name: deadpan}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8066"
    spec:
      automountServiceAccountToken: false
      # A Service named deadpan or deadpan-redis would otherwise inject DEADPAN_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60  # On SIGTERM the worker drains and commits.
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          # Build it from the Dockerfile and push it to your own registry.
          image: registry.example.com/deadpan:0.1.0
          args: [run]
          envFrom:
            - configMapRef: {name: deadpan}
          ports:
            - {name: http, containerPort: 8066}
          resources:
            requests: {cpu: "1", memory: 640Mi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/deadpan, readOnly: true}
            - {name: models, mountPath: /var/lib/deadpan/models, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        # For the options that name files, such as DEADPAN_SASL_PASSWORD_FILE: /etc/deadpan/password.
        - name: secrets
          secret: {secretName: deadpan, optional: true, defaultMode: 0440}
        # For your bundles, a folder each, put `persistentVolumeClaim: {claimName: deadpan-models, readOnly: true}` here.
        - name: models
          emptyDir: {}
        - name: scratch
          emptyDir: {sizeLimit: 16Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: deadpan
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: deadpan}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: deadpan
spec:
  scaleTargetRef: {name: deadpan}
  minReplicaCount: 2
  maxReplicaCount: 12  # One core each. KEDA also stops at the number of input partitions.
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: DEADPAN_BROKERS
        consumerGroupFromEnv: DEADPAN_GROUP  # With no topic named, it measures all that the group reads.
        offsetResetPolicy: earliest
        lagThreshold: "10000"  # For each worker. With `--profile fast`, make it 100000: a second's work is uncommitted.
        excludePersistentLag: "true"  # More workers do not help a paused topic.
