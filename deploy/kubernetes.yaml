# Three nodes of one cluster, from the image that deploy/Dockerfile builds. They need an etcd, a
# PostgreSQL database and the Secret "gyre", which docs/deploying.md shows how to make.
# It serves examples/carts. Change the image, `modules`, `[settings]` and `cluster.etcd`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gyre
data:
  gyre.toml: |
    modules = ["/srv/carts.so"]
    listen = "0.0.0.0:8080"
    workers = 2
    state_dir = "/srv/state"
    # Long enough for the Service to stop sending new connections to a pod that is ending.
    stop_delay = "5s"
    drain_timeout = "20s"

    [admin]
    listen = "0.0.0.0:8081"
    token = { env = "ADMIN_TOKEN" }

    [durable]
    url = { env = "DATABASE_URL" }

    [cluster]
    etcd = "http://etcd:2379"
    node = { env = "POD_NAME" }
    listen = "0.0.0.0:7000"
    advertise = { env = "POD_IP" }
    tls = { cert = "/etc/gyre-links/tls.crt", key = "/etc/gyre-links/tls.key", ca = "/etc/gyre-links/ca.crt" }

    [settings.shop]
    most_of_one_item = 10
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gyre
spec:
  replicas: 3
  strategy:
    # A new node has joined before an old one hands over its Sessions.
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: gyre }
  template:
    metadata:
      labels: { app: gyre }
    spec:
      # Above stop_delay + 3 x drain_timeout.
      terminationGracePeriodSeconds: 75
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: gyre }
      containers:
        - name: gyre
          image: carts:1
          # Every gyre command finds the settings here, under `kubectl exec` too.
          workingDir: /etc/gyre
          args: [run]
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 8081 }
            - { name: links, containerPort: 7000 }
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: gyre, key: admin-token }
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: gyre, key: database-url }
          readinessProbe:
            # /ready needs the token, and an httpGet probe cannot take a header from a Secret.
            exec:
              command:
                - sh
                - -c
                - curl -fsS --noproxy '*' --oauth2-bearer "$ADMIN_TOKEN" 127.0.0.1:8081/ready
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/gyre, readOnly: true }
            - { name: links, mountPath: /etc/gyre-links, readOnly: true }
            - { name: state, mountPath: /srv/state }
      volumes:
        - name: settings
          configMap: { name: gyre }
        - name: links
          secret:
            secretName: gyre
            defaultMode: 0440
            items:
              - { key: tls.crt, path: tls.crt }
              - { key: tls.key, path: tls.key }
              - { key: ca.crt, path: ca.crt }
        # Workers load their copies of the modules from it, so it must not be mounted noexec.
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: gyre
spec:
  selector: { app: gyre }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gyre
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: gyre }
