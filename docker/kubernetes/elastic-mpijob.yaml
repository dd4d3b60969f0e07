# Trains on whichever worker pods are running, under Kubeflow's MPI Operator. See docs/elastic.md.
# It needs a ReadWriteMany claim named "checkpoints". Change the workers' replicas, and the job follows.
#
#   kubectl apply -f docker/kubernetes/elastic-mpijob.yaml
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: classifier-elastic
spec:
  slotsPerWorker: 1
  sshAuthMountPath: /home/horovod/.ssh
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: launcher
              image: horovod4j
              imagePullPolicy: IfNotPresent
              # The operator keeps the script up to date. A pod that is replaced keeps its name, hence the cool-down.
              command:
                - horovod4jrun
                - --min-np=1
                - --host-discovery-script=/etc/mpi/discover_hosts.sh
                - --slots-per-host=1
                - --blacklist-cooldown-range
                - "5"
                - "120"
                - --example
                - elastic
                - --epochs=400
                - --checkpoints=/checkpoints
              resources:
                requests: {cpu: 100m}
                limits: {memory: 512Mi}
              securityContext: &unprivileged
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - name: worker
              image: horovod4j
              imagePullPolicy: IfNotPresent
              command: [/usr/sbin/sshd, -De]
              # Kubernetes signals sshd alone. This has the worker leave at its next commit first.
              lifecycle:
                preStop:
                  exec:
                    command:
                      - sh
                      - -c
                      - for pid in $(pidof java); do kill "$pid"; tail --pid="$pid" -f /dev/null; done
              volumeMounts:
                - {name: checkpoints, mountPath: /checkpoints}
              resources:
                requests: {cpu: "1"}
                limits: {memory: 1Gi}
              securityContext: *unprivileged
          volumes:
            - name: checkpoints
              persistentVolumeClaim: {claimName: checkpoints}
