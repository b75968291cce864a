#include "io/formats/binary/npy_header.h"

#include "io/decode/utf8.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_HEADER = 8 << 20, LONGEST_NAME = 4096 };

typedef struct {
    sf_cursor in;
    bool is_utf8;
    sf_fields *fields;
    sf_error *error;
} parser;

typedef struct {
    char text[LONGEST_NAME + 4];
} literal;

static sf_status damaged(sf_error *error) {
    return sf_fail(error, "its .npy header is damaged");
}

static size_t text_start(const uint8_t *preamble) {
    return preamble[SF_NPY_MAGIC_BYTES] == 1 ? 10 : 12;
}

sf_status sf_npy_header_length(const uint8_t *preamble, size_t *length, sf_error *error) {
    sf_cursor in = sf_cursor_over(preamble + SF_NPY_MAGIC_BYTES, SF_NPY_PREAMBLE_BYTES - SF_NPY_MAGIC_BYTES);
    int major = sf_get_u8(&in), minor = sf_get_u8(&in);
    if (major < 1 || major > 3)
        return sf_fail(error, "it is a .npy file of version %d.%d, and only 1.0 to 3.0 are known", major, minor);
    *length = text_start(preamble) + (major == 1 ? sf_get_u16(&in) : sf_get_u32(&in));
    if (*length > LONGEST_HEADER)
        return sf_fail(error, "its .npy header is damaged, or longer than the limit of %d MiB", LONGEST_HEADER >> 20);
    return *length < SF_NPY_PREAMBLE_BYTES ? damaged(error) : SF_OK;
}

/* The next character that is no space, or 0. */
static int peek(parser *parse) {
    while (parse->in.at < parse->in.end && isspace(*parse->in.at))
        parse->in.at++;
    return parse->in.at < parse->in.end ? *parse->in.at : 0;
}

static bool accept(parser *parse, const char *word) {
    size_t length = strlen(word);
    bool found = peek(parse) && sf_cursor_left(&parse->in) >= length && memcmp(parse->in.at, word, length) == 0;
    parse->in.at += found ? length : 0;
    return found;
}

static void expect(parser *parse, const char *word) {
    sf_cursor_require(&parse->in, accept(parse, word));
}

/* Whether another item follows in a list, whose last comma is optional. */
static bool goes_on(parser *parse, bool is_first, const char *closing) {
    bool parted = is_first || accept(parse, ",");
    return !accept(parse, closing) && sf_cursor_require(&parse->in, parted && peek(parse));
}

static uint32_t read_escape(parser *parse) {
    uint8_t letter = sf_get_u8(&parse->in);
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (!digits)
        return letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : letter;
    char hex[9] = "", *end;
    for (size_t i = 0; i < digits; i++)
        hex[i] = (char)sf_get_u8(&parse->in);
    unsigned long point = strtoul(hex, &end, 16);
    return sf_cursor_require(&parse->in, end == hex + digits && point <= SF_LAST_CODE_POINT) ? (uint32_t)point : 0;
}

static void read_string(parser *parse, literal *string) {
    accept(parse, "u");
    uint8_t quote = peek(parse) == '"' ? '"' : '\'';
    char *to = string->text;
    sf_cursor_require(&parse->in, sf_get_u8(&parse->in) == quote);
    for (uint8_t byte;
         (byte = sf_get_u8(&parse->in)) != quote && sf_cursor_require(&parse->in, to - string->text < LONGEST_NAME);) {
        if (byte == '\\' || !parse->is_utf8)
            to = sf_utf8_encode(to, byte == '\\' ? read_escape(parse) : byte);
        else
            *to++ = (char)byte;
    }
    *to = '\0';
}

static uint64_t read_count(parser *parse) {
    uint64_t count = 0;
    sf_cursor_require(&parse->in, isdigit(peek(parse)));
    while (parse->in.at < parse->in.end && isdigit(*parse->in.at) &&
           sf_cursor_require(&parse->in, count < UINT64_MAX / 16))
        count = 10 * count + (uint64_t)(*parse->in.at++ - '0');
    accept(parse, "L");
    return count;
}

static sf_status read_shape(parser *parse, int *rank, uint64_t *shape) {
    *rank = 0;
    if (!accept(parse, "(")) {
        shape[(*rank)++] = read_count(parse);
        return SF_OK;
    }
    while (goes_on(parse, !*rank, ")")) {
        if (*rank == SF_MOST_AXES)
            return sf_fail(parse->error, "it has more than %d axes, which is the limit", SF_MOST_AXES);
        shape[(*rank)++] = read_count(parse);
    }
    return SF_OK;
}

static sf_status read_type(parser *parse, int depth, uint64_t *size);

/* TYPE) or TYPE, SHAPE) */
static sf_status read_shaped_type(parser *parse, int depth, uint64_t *size) {
    size_t first = parse->fields->count;
    SF_TRY(read_type(parse, depth + 1, size));
    if (!goes_on(parse, false, ")"))
        return SF_OK;
    int rank;
    uint64_t shape[SF_MOST_AXES];
    SF_TRY(read_shape(parse, &rank, shape));
    sf_cursor_require(&parse->in, !goes_on(parse, false, ")"));
    return sf_dtype_repeat(parse->fields, first, rank, shape, size, parse->error);
}

/* (NAME, TYPE[, SHAPE]), where NAME may be (TITLE, NAME). One without a name is padding. */
static sf_status read_member(parser *parse, int depth, uint64_t *record_size) {
    literal name;
    expect(parse, "(");
    bool has_title = accept(parse, "(");
    read_string(parse, &name);
    if (has_title) {
        expect(parse, ",");
        read_string(parse, &name);
        expect(parse, ")");
    }
    expect(parse, ",");
    size_t first = parse->fields->count;
    uint64_t size = 0;
    SF_TRY(read_shaped_type(parse, depth, &size));
    if (!*name.text)
        sf_fields_cut(parse->fields, first);
    return sf_dtype_append(parse->fields, first, name.text, size, record_size, parse->error);
}

static sf_status read_type(parser *parse, int depth, uint64_t *size) {
    *size = 0;
    if (depth > SF_DEEPEST_NESTING)
        return sf_fail(parse->error, "its type is nested more than %d deep, which is the limit", SF_DEEPEST_NESTING);
    if (accept(parse, "("))
        return read_shaped_type(parse, depth, size);
    if (accept(parse, "[")) {
        for (bool is_first = true; goes_on(parse, is_first, "]"); is_first = false)
            SF_TRY(read_member(parse, depth, size));
        return SF_OK;
    }
    literal code;
    read_string(parse, &code);
    return parse->in.failed ? damaged(parse->error) : sf_dtype_add_scalar(code.text, parse->fields, size, parse->error);
}

static sf_status read_entry(parser *parse, sf_array_header *header, unsigned *seen) {
    literal key;
    read_string(parse, &key);
    expect(parse, ":");
    unsigned which = !strcmp(key.text, "descr")           ? 1
                     : !strcmp(key.text, "shape")         ? 2
                     : !strcmp(key.text, "fortran_order") ? 4
                                                          : 0;
    if (!which || *seen & which)
        return damaged(parse->error);
    *seen |= which;
    if (which == 1)
        return read_type(parse, 0, &header->dtype.size);
    if (which == 2)
        return read_shape(parse, &header->rank, header->shape);
    header->fortran_order = accept(parse, "True");
    if (!header->fortran_order)
        expect(parse, "False");
    return SF_OK;
}

sf_status sf_npy_header_parse(const uint8_t *bytes, size_t length, sf_array_header *header, sf_error *error) {
    *header = (sf_array_header){0};
    size_t start = text_start(bytes);
    parser parse = {sf_cursor_over(bytes + start, length - start), bytes[SF_NPY_MAGIC_BYTES] == 3,
                    &header->dtype.fields, error};
    unsigned seen = 0;
    expect(&parse, "{");
    while (goes_on(&parse, !seen, "}"))
        SF_TRY(read_entry(&parse, header, &seen));
    return parse.in.failed || seen != 7 || peek(&parse) ? damaged(error) : sf_dtype_check(&header->dtype, error);
}
