#ifndef SF_WRITE_FORMAT_H
#define SF_WRITE_FORMAT_H

typedef enum { SF_FORMAT_TABLE, SF_FORMAT_JSON, SF_FORMAT_CSV } sf_format;

#endif
