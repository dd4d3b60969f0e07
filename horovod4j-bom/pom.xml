<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.horovod4j</groupId>
    <artifactId>horovod4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>horovod4j-bom</artifactId>
  <packaging>pom</packaging>
  <name>horovod4j BOM</name>
  <description>Import this to keep all of horovod4j's libraries at one version.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.github.horovod4j</groupId>
        <artifactId>horovod4j-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.github.horovod4j</groupId>
        <artifactId>horovod4j-native</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.github.horovod4j</groupId>
        <artifactId>horovod4j-djl</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.github.horovod4j</groupId>
        <artifactId>horovod4j-spark</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.github.horovod4j</groupId>
        <artifactId>horovod4j-tensorflow</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <!-- src/it holds the outside project that .ci/check-packages builds. It is linted with this module. -->
    <pluginManagement>
      <plugins>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <configuration>
            <java>
              <includes>
                <include>src/it/**/*.java</include>
              </includes>
            </java>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-checkstyle-plugin</artifactId>
          <configuration>
            <sourceDirectories>
              <directory>src/it</directory>
            </sourceDirectories>
            <!-- Checkstyle cannot parse it. -->
            <excludes>**/module-info.java</excludes>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>

    <plugins>
      <!-- Publishes this POM without its parent, whose versions of JUnit and Gson would otherwise become the user's. -->
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
        <version>1.8.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>flatten</goal>
            </goals>
            <configuration>
              <flattenMode>ossrh</flattenMode>
              <updatePomFile>true</updatePomFile>
              <outputDirectory>${project.build.directory}</outputDirectory>
              <pomElements>
                <dependencyManagement>interpolate</dependencyManagement>
                <dependencies>remove</dependencies>
              </pomElements>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
