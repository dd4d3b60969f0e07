<?xml version="1.0" encoding="UTF-8"?>
<!-- Packs what dist.xml laid out. The modes are stated, so that the builder's umask has no say. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>archive</id>
  <formats>
    <format>tar.gz</format>
  </formats>

  <fileSets>
    <fileSet>
      <directory>${project.build.directory}/dist</directory>
      <outputDirectory/>
      <excludes>
        <exclude>bin/**</exclude>
      </excludes>
      <directoryMode>755</directoryMode>
      <fileMode>644</fileMode>
    </fileSet>
    <fileSet>
      <directory>${project.build.directory}/dist/bin</directory>
      <outputDirectory>bin</outputDirectory>
      <directoryMode>755</directoryMode>
      <fileMode>755</fileMode>
    </fileSet>
  </fileSets>
</assembly>
