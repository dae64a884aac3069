# The claim of the other samples: their stores, and downloaded models. It has a file of its own, as it outlives a run,
# and because deleting it blocks for as long as Kubeflow keeps a finished pod, which is an hour.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: handicate-data
spec:
  accessModes: [ReadWriteOnce]  # train.nodes needs ReadWriteMany
  resources:
    requests: {storage: 100Gi}
---
# A new volume often belongs to root, and a pipeline cannot set fsGroup. Mounting it once here gives it to the steps.
apiVersion: batch/v1
kind: Job
metadata:
  name: handicate-data-setup
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {sidecar.istio.io/inject: "false"}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # This first pod may bind the volume to its zone or node. Give it the nodeSelector of your GPU steps.
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: setup
          image: docker.io/library/busybox:1.37
          command: [test, -w, /data]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: handicate-data}
