# A weekly run. Put in your bucket, and your image in both places.
apiVersion: v1
kind: ConfigMap
metadata:
  name: biodivdask
data:
  east.toml: |
    inputs = ["fia:east"]
    store = "s3://your-bucket/east"

    [fia]
    years = "latest"

    [communities]

    [cluster]
    kind = "kubernetes"
    image = "biodivdask"
    workers = 64
    cores = 2
    memory = "4GB"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: biodivdask
spec:
  schedule: "0 3 * * 1"
  timeZone: America/Chicago
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      template:
        spec:
          serviceAccountName: biodivdask
          restartPolicy: Never
          securityContext: {runAsNonRoot: true}
          containers:
            - name: driver
              image: biodivdask
              command: [biodivdask, run, /study/east.toml]
              envFrom:
                - secretRef: {name: biodivdask-s3}
              resources:
                requests: {cpu: "1", memory: 6Gi, ephemeral-storage: 20Gi}
              securityContext: {allowPrivilegeEscalation: false}
              volumeMounts:
                - {name: study, mountPath: /study}
          volumes:
            - name: study
              configMap: {name: biodivdask}
