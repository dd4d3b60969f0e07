<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.horovod4j</groupId>
    <artifactId>horovod4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>horovod4j-cli</artifactId>
  <name>horovod4j cli</name>
  <description>The horovod4j command.</description>

  <dependencies>
    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-native</artifactId>
    </dependency>
    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-examples</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
      <version>4.7.7</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
    </dependency>
    <dependency>
      <groupId>org.yaml</groupId>
      <artifactId>snakeyaml</artifactId>
      <version>2.7</version>
    </dependency>

    <dependency>
      <groupId>io.github.horovod4j</groupId>
      <artifactId>horovod4j-core</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-clean-plugin</artifactId>
        <executions>
          <!-- Deleting first drops jars that are no longer needed, and lets running jobs keep those they have open. -->
          <execution>
            <id>empty-dist</id>
            <phase>prepare-package</phase>
            <goals>
              <goal>clean</goal>
            </goals>
            <configuration>
              <excludeDefaultDirectories>true</excludeDefaultDirectories>
              <filesets>
                <fileset>
                  <directory>${project.build.directory}/dist</directory>
                </fileset>
              </filesets>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-assembly-plugin</artifactId>
        <version>3.8.0</version>
        <executions>
          <execution>
            <id>dist</id>
            <phase>package</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <descriptors>
                <descriptor>src/main/assembly/dist.xml</descriptor>
              </descriptors>
              <finalName>dist</finalName>
              <appendAssemblyId>false</appendAssemblyId>
              <attach>false</attach>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <!-- The tests run the script, which must not start a build inside this one. -->
            <HOROVOD4J_NO_BUILD>1</HOROVOD4J_NO_BUILD>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- The tests on scripts/test-cluster need root and sshd, and run only with -Dgroups=cluster. -->
    <profile>
      <id>without-cluster</id>
      <activation>
        <property>
          <name>groups</name>
          <value>!cluster</value>
        </property>
      </activation>
      <properties>
        <excludedGroups>cluster</excludedGroups>
      </properties>
    </profile>
  </profiles>
</project>
