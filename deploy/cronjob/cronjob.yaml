apiVersion: batch/v1
kind: CronJob
metadata:
  name: nodeledger
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      backoffLimit: 1
      # Under the schedule's period, so that a stuck Job costs no later snapshot.
      activeDeadlineSeconds: 840
      template:
        metadata:
          labels:
            app.kubernetes.io/name: nodeledger
        spec:
          serviceAccountName: nodeledger
          restartPolicy: Never
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: nodeledger
              image: nodeledger:0.3.0
              args: [snapshot, --allow-partial]
              envFrom:
                - configMapRef:
                    name: nodeledger-env
                # AWS keys, where the ServiceAccount has no role.
                - secretRef:
                    name: nodeledger-aws
                    optional: true
              resources:
                requests:
                  cpu: 500m
                  memory: 1Gi
                limits:
                  memory: 2Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: config
                  mountPath: /etc/nodeledger
                  readOnly: true
                - name: scratch
                  mountPath: /tmp
          volumes:
            - name: config
              configMap:
                name: nodeledger-config
            - name: scratch
              emptyDir: {}
