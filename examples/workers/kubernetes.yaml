# One coordinator and eight workers. Put your image's name in both Jobs, then:
#
#   kubectl create secret generic rowferry --from-env-file=secrets.env    # QUEUE, SQL and COSMOS
#   kubectl create configmap rowferry-plan --from-file=plan.json          # names env:SQL and env:COSMOS
#   kubectl apply -f kubernetes.yaml
#   kubectl logs -f job/rowferry-coordinator
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rowferry-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 50Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rowferry-coordinator
spec:
  backoffLimit: 6
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # Another try would be refused again (2), or would only report the same rejected rows (3).
      - action: FailJob
        onExitCodes: { operator: In, values: [2, 3] }
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget }]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
        fsGroup: 1000
        # Otherwise each new pod opens the files that hold rows to the group.
        fsGroupChangePolicy: OnRootMismatch
      initContainers:
        # A killed pod's claim on the state folder is honoured for 30 seconds, since the next pod has another host name.
        - name: wait
          image: rowferry
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          command: [sleep, "31"]
      containers:
        - name: coordinator
          image: rowferry
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          args: [migrate, /plan/plan.json, --queue, "env:QUEUE", --state, /state/rowferry, --verify, --yes]
          envFrom: [{ secretRef: { name: rowferry } }]
          resources:
            requests: { cpu: "1", memory: 1Gi }
          volumeMounts:
            - { name: plan, mountPath: /plan, readOnly: true }
            - { name: state, mountPath: /state }
      volumes:
        - { name: plan, configMap: { name: rowferry-plan } }
        - { name: state, persistentVolumeClaim: { claimName: rowferry-state } }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rowferry-workers
spec:
  parallelism: 8
  backoffLimit: 24
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: worker
          image: rowferry
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          # It must outlast what the coordinator does alone: its scans before the load, and PostgreSQL's indexes after it.
          args: [worker, --queue, "env:QUEUE", --idle-exit, 30m]
          envFrom: [{ secretRef: { name: rowferry } }]
          resources:
            requests: { cpu: "4", memory: 2Gi }
            limits: { cpu: "4", memory: 2Gi }
