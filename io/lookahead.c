#include "io/lookahead.h"

#include "io/array/mapping.h"
#include "io/array/stretch.h"

#include <fcntl.h>
#include <unistd.h>

enum { HEAD_BYTES = 1 << 20 };

void sf_lookahead_add(sf_lookahead *lookahead, const char *path) {
    if (!lookahead->count) { // The first input stands for all.
        const int file = open(path, O_PATH | O_CLOEXEC);
        lookahead->is_local = file < 0 || sf_mapping_pays(file);
        if (file >= 0)
            close(file);
    }
    sf_stretch **head = &lookahead->heads[lookahead->count++ % SF_INPUTS_AHEAD];
    sf_stretch_release(*head);
    *head = lookahead->is_local ? NULL : sf_stretch_read_head(path, HEAD_BYTES);
}

void sf_lookahead_end(sf_lookahead *lookahead) {
    for (size_t i = 0; i < SF_INPUTS_AHEAD; i++)
        sf_stretch_release(lookahead->heads[i]);
}
