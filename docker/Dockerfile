# Two images, built from the root of the checkout. See docs/launch/docker.md.
#
#   docker build -f docker/Dockerfile -t horovod4j .
#   docker build -f docker/Dockerfile -t horovod4j-slim --target slim .

ARG BASE=debian:bookworm-slim

FROM ${BASE} AS jre
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openjdk-17-jre-headless \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && useradd --uid 1000 --create-home --shell /bin/bash --password '*' horovod \
 && ln -s /opt/horovod4j/bin/horovod4j /opt/horovod4j/bin/horovod4jrun /usr/local/bin/
ENV LANG=C.UTF-8
WORKDIR /home/horovod

# The host keys that the package makes would be the same in every container, so they go.
FROM jre AS mpi
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openmpi-bin openssh-server \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /etc/ssh/ssh_host_*

FROM mpi AS bindings
COPY scripts/build-mpi-jar /src/scripts/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openjdk-17-jdk-headless xz-utils \
 && /src/scripts/build-mpi-jar /mpi.jar

FROM jre AS build
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openjdk-17-jdk-headless maven
WORKDIR /src
COPY . .
RUN mvn --batch-mode --quiet -DskipTests -Dmaven.test.skip -DskipDocs --projects horovod4j-cli --also-make package

# Users are numbers, so that Kubernetes can tell that they are not root.
FROM jre AS slim
COPY --from=build /src/horovod4j-cli/target/dist/ /opt/horovod4j/
USER 1000:1000
CMD ["horovod4j", "--help"]

FROM mpi AS full
# Debian has the native half of Open MPI's Java bindings, but not where Java looks, or where mpirun tells it to.
RUN library=$(echo /usr/lib/*/libmpi_java.so.40) \
 && for folder in /usr/lib/jni "${library%/*}/openmpi/lib"; do \
      mkdir -p "$folder" && ln -s "$library" "$folder/libmpi_java.so" || exit; \
    done
COPY docker/ssh/client.conf /etc/ssh/ssh_config.d/horovod4j.conf
COPY docker/ssh/server.conf /etc/ssh/sshd_config.d/horovod4j.conf
COPY --from=bindings /mpi.jar /opt/horovod4j/lib/
COPY --from=build /src/horovod4j-cli/target/dist/ /opt/horovod4j/
USER 1000:1000
EXPOSE 2222
CMD ["horovod4j", "--help"]
