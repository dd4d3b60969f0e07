<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.horovod4j</groupId>
    <artifactId>horovod4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>horovod4j-native</artifactId>
  <name>horovod4j native</name>
  <description>The MPI transport and thread affinity for horovod4j, through JNA.</description>

  <properties>
    <module.name>io.github.horovod4j.jna</module.name>
    <maven.javadoc.skip>true</maven.javadoc.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-core</artifactId>
      <type>test-jar</type>
    </dependency>
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
      <version>5.19.1</version>
    </dependency>
    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-examples</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <executions>
          <!-- With no public API there is nothing to generate, so the Javadoc jar is one page that says so. -->
          <execution>
            <id>javadoc</id>
            <goals>
              <goal>jar</goal>
            </goals>
            <configuration>
              <classifier>javadoc</classifier>
              <classesDirectory>src/main/javadoc</classesDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
