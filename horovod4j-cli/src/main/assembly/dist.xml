<?xml version="1.0" encoding="UTF-8"?>
<!-- An installation, as the archive, the images and scripts/horovod4j have it. Installation.java reads this layout. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>dist</id>
  <formats>
    <format>dir</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>

  <dependencySets>
    <!-- What users' programs get: the library, and whatever it depends on. -->
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
      <useTransitiveFiltering>true</useTransitiveFiltering>
      <includes>
        <include>io.github.horovod4j:horovod4j-core</include>
        <include>io.github.horovod4j:horovod4j-native</include>
      </includes>
    </dependencySet>
    <!-- The rest: the command, the examples, and whatever they depend on. -->
    <dependencySet>
      <outputDirectory>tools</outputDirectory>
      <useTransitiveFiltering>true</useTransitiveFiltering>
      <excludes>
        <exclude>io.github.horovod4j:horovod4j-core</exclude>
        <exclude>io.github.horovod4j:horovod4j-native</exclude>
        <exclude>com.google.errorprone:*</exclude>
      </excludes>
    </dependencySet>
  </dependencySets>

  <fileSets>
    <fileSet>
      <directory>src/main/sh</directory>
      <outputDirectory>bin</outputDirectory>
      <excludes>
        <exclude>*.sh</exclude>
      </excludes>
      <fileMode>755</fileMode>
    </fileSet>
    <fileSet>
      <directory>src/main/sh</directory>
      <outputDirectory>libexec</outputDirectory>
      <includes>
        <include>*.sh</include>
      </includes>
    </fileSet>
    <fileSet>
      <directory>../horovod4j-examples/src/main/java/io/github/horovod4j/examples</directory>
      <outputDirectory>examples</outputDirectory>
    </fileSet>
  </fileSets>

  <files>
    <file>
      <source>${project.build.directory}/completion.bash</source>
      <outputDirectory>share</outputDirectory>
    </file>
    <file>
      <source>../LICENSE</source>
    </file>
    <file>
      <source>src/main/assembly/NOTICE</source>
    </file>
    <file>
      <source>../horovod4j-core/src/main/resources/META-INF/NOTICE</source>
      <outputDirectory>share</outputDirectory>
      <destName>core-NOTICE.txt</destName>
    </file>
    <file>
      <source>../horovod4j-examples/src/main/resources/io/github/horovod4j/examples/data/digits-NOTICE.txt</source>
      <outputDirectory>share</outputDirectory>
    </file>
  </files>
</assembly>
