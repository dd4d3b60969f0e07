<?xml version="1.0" encoding="UTF-8"?>
<!-- Everything that the command needs to run. Installation.java and scripts/horovod4j read this layout. -->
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
      </excludes>
    </dependencySet>
  </dependencySets>

  <fileSets>
    <fileSet>
      <directory>src/main/sh</directory>
      <outputDirectory>libexec</outputDirectory>
    </fileSet>
  </fileSets>
</assembly>
