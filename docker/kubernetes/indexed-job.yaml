# Trains the classifier in three pods, with no operator. See docs/launch/kubernetes.md.
#
#   openssl rand -hex 32 | kubectl create secret generic classifier-ranks --from-file=key=/dev/stdin
#   kubectl apply -f docker/kubernetes/indexed-job.yaml
apiVersion: v1
kind: Service
metadata:
  name: classifier-ranks
spec:
  # Gives each pod a name in DNS as soon as it has an address.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: classifier
---
apiVersion: batch/v1
kind: Job
metadata:
  name: classifier
spec:
  completionMode: Indexed
  # These two and HOROVOD_SIZE must be equal.
  completions: 3
  parallelism: 3
  # A rank that starts again cannot rejoin the others.
  backoffLimit: 0
  template:
    spec:
      subdomain: classifier-ranks
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: rank
          image: horovod4j-slim
          imagePullPolicy: IfNotPresent
          command:
            - java
            - -XX:MaxRAMPercentage=75
            - -cp
            - /opt/horovod4j/lib/*:/opt/horovod4j/tools/*
            - io.github.horovod4j.examples.Classifier
          env:
            - name: HOROVOD_SIZE
              value: "3"
            - name: HOROVOD_GLOO_RENDEZVOUS_ADDR
              value: classifier-0.classifier-ranks
            - name: HOROVOD_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: classifier-ranks, key: key}
            # Long enough for the last pod to be scheduled and to pull the image.
            - name: HOROVOD_START_TIMEOUT
              value: "600"
          resources:
            requests: {cpu: "1"}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
