#include "job/cli/program.h"

int main(int argc, char **argv) {
    return sf_program_main(argc, argv);
}
