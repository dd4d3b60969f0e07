# Three containers that train the classifier together, with one rank each. See docs/launch/docker.md.
#
#   export HOROVOD_SECRET_KEY=$(openssl rand -hex 32)
#   docker compose -f docker/compose.yaml up
name: horovod4j

x-job: &job
  HOROVOD_SIZE: "3"
  HOROVOD_GLOO_RENDEZVOUS_ADDR: rank0
  HOROVOD_SECRET_KEY: ${HOROVOD_SECRET_KEY:?set it to a long random text, as openssl rand -hex 32 prints}

x-rank: &rank
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: slim
  command: [java, -cp, "/opt/horovod4j/lib/*:/opt/horovod4j/tools/*", io.github.horovod4j.examples.Classifier]
  init: true

services:
  rank0:
    <<: *rank
    environment: {<<: *job, HOROVOD_RANK: "0"}
  rank1:
    <<: *rank
    environment: {<<: *job, HOROVOD_RANK: "1"}
  rank2:
    <<: *rank
    environment: {<<: *job, HOROVOD_RANK: "2"}

# The ranks reach each other, and nothing else.
networks:
  default:
    internal: true
