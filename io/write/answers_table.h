/* One column's answers, for people. */
#ifndef SF_WRITE_ANSWERS_TABLE_H
#define SF_WRITE_ANSWERS_TABLE_H

#include "io/write/reply.h"

sf_status sf_put_answers_table(sf_buffer *out, sf_reply *reply, size_t column, sf_error *error);

#endif
