/* SimGrid loads the program as a library, and the build hides every name that is not marked. */
__attribute__((visibility("default"))) int main(int argc, char **argv);
