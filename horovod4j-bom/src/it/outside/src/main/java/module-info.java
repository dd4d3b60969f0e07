module com.example.train {
    requires io.github.horovod4j;
}
