# Two replicas that share one cache. docs/operations.md says how to use this.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wheelgraph
spec:
  replicas: 2
  selector:
    matchLabels: {app: wheelgraph}
  template:
    metadata:
      labels: {app: wheelgraph}
    spec:
      automountServiceAccountToken: false
      # The sleep below, --request-timeout, and 10 s to spare.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wheelgraph
          image: registry.example/wheelgraph:0.1.0 # Change this to your own image.
          args: [serve, --secrets-dir, /run/secrets/wheelgraph, --log-format, json]
          env:
            - {name: WHEELGRAPH_CONTACT, value: you@example.com} # Change this too.
            - {name: WHEELGRAPH_CACHE_URL, value: "valkey://wheelgraph-cache:6379/0"}
            # These fit the memory limit below.
            - {name: WHEELGRAPH_CACHE_SIZE, value: "32"}
            - {name: WHEELGRAPH_RESPONSE_CACHE_SIZE, value: "8"}
            - {name: WHEELGRAPH_MAX_REQUEST_MEMORY, value: "48"}
            - {name: WHEELGRAPH_MAX_UPSTREAM_SIZE, value: "64"}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 512Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New requests still arrive until every node has heard that the pod is stopping.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/wheelgraph, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: wheelgraph}
        # On disk, as a volume in memory would count against the limit.
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: wheelgraph
spec:
  selector: {app: wheelgraph}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wheelgraph-cache
spec:
  replicas: 1
  selector:
    matchLabels: {app: wheelgraph-cache}
  template:
    metadata:
      labels: {app: wheelgraph-cache}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:9-alpine
          args: [valkey-server, --save, "", --maxmemory, 384mb, --maxmemory-policy, allkeys-lru]
          ports:
            - {name: valkey, containerPort: 6379}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            tcpSocket: {port: valkey}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: wheelgraph-cache
spec:
  selector: {app: wheelgraph-cache}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
# Valkey has no password here, so only the gateway may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: wheelgraph-cache
spec:
  podSelector:
    matchLabels: {app: wheelgraph-cache}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: wheelgraph}
