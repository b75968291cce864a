#include "io/formats/binary/dtype.h"

#include "io/array/tiling.h"
#include "sketches/base/strings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name, *code;
} spellings[] = {
    {"int8", "i1"},    {"int16", "i2"},     {"int32", "i4"},       {"int64", "i8"},      {"uint8", "u1"},
    {"uint16", "u2"},  {"uint32", "u4"},    {"uint64", "u8"},      {"float16", "f2"},    {"float32", "f4"},
    {"float64", "f8"}, {"float128", "f16"}, {"longdouble", "f16"}, {"half", "f2"},       {"single", "f4"},
    {"double", "f8"},  {"complex64", "c8"}, {"complex128", "c16"}, {"bool", "b1"},       {"byte", "i1"},
    {"ubyte", "u1"},   {"short", "i2"},     {"ushort", "u2"},      {"datetime64", "M8"}, {"timedelta64", "m8"},
    {"?", "b1"},       {"b", "i1"},         {"B", "u1"},           {"h", "i2"},          {"H", "u2"},
    {"i", "i4"},       {"I", "u4"},         {"q", "i8"},           {"Q", "u8"},          {"e", "f2"},
    {"f", "f4"},       {"d", "f8"},
};

/* What NumPy reads one way and C or Rust another. */
static const struct {
    const char *typed, *smaller, *larger;
} doubtful[] = {
    {"u8", "uint8", "uint64"},       {"i8", "int8", "int64"},   {"f16", "float16", "longdouble"},
    {"float", "float32", "float64"}, {"int", "int32", "int64"}, {"uint", "uint32", "uint64"},
};

typedef struct {
    char kind;
    uint64_t size;
    bool big_endian;
    const char *unit; /* such as "[ns]", or "" */
} type_code;

static sf_status too_large(sf_error *error) {
    return sf_fail(error, "one element would take more than %d MiB, which is the limit", SF_LARGEST_ELEMENT >> 20);
}

static sf_status unknown(const char *text, sf_error *error) {
    return sf_fail(error, "'%s' is not a type; spell it as NumPy does, such as uint64, float32, '>i4' or S16", text);
}

static bool is_unit(const char *unit) {
    static const char *const units[] = {"Y]",  "M]",  "W]",  "D]",  "h]",  "m]", "s]",
                                        "ms]", "us]", "ns]", "ps]", "fs]", "as]"};
    size_t digits = *unit ? strspn(unit + 1, "0123456789") : 0;
    for (size_t i = 0; *unit && digits < 11 && i < SF_COUNT_OF(units); i++)
        if (strcmp(unit + 1 + digits, units[i]) == 0)
            return true;
    return !*unit;
}

static bool read_code(const char *text, type_code *code) {
    code->big_endian = *text == '>';
    text += *text && strchr("<>=|", *text);
    size_t length = strcspn(text, "[");
    code->unit = text + length;
    for (size_t i = 0; i < SF_COUNT_OF(spellings); i++)
        if (strlen(spellings[i].name) == length && strncmp(text, spellings[i].name, length) == 0) {
            text = spellings[i].code;
            length = strlen(text);
            break;
        }
    if (length < 2 || length > 12 || strspn(text + 1, "0123456789") != length - 1)
        return false;
    code->kind = *text;
    code->size = strtoull(text + 1, NULL, 10) * (*text == 'U' ? 4 : 1);
    return strchr("Mm", *text) ? is_unit(code->unit) : !*code->unit;
}

static bool describe(type_code code, sf_record_field *field) {
    bool is_word = code.size == 1 || code.size == 2 || code.size == 4 || code.size == 8;
    if (is_word && (strchr("iu", code.kind) || (code.kind == 'b' && code.size == 1))) {
        field->layout = sf_layout_integer(code.kind == 'i', code.size, code.big_endian);
        field->is_boolean = code.kind == 'b';
    } else if (code.kind == 'f' && ((is_word && code.size > 1) || code.size == 12 || code.size == 16)) {
        field->layout = code.size > 8 ? sf_layout_long_double(code.size) : sf_layout_float(code.size, false);
        field->layout.big_endian = code.big_endian;
    } else if (strchr("Mm", code.kind) && code.size == 8) {
        field->layout = sf_layout_integer(true, 8, code.big_endian);
        snprintf(field->unit.text, sizeof field->unit.text, "%s64%s", code.kind == 'M' ? "datetime" : "timedelta",
                 code.unit);
    } else if (strchr("SaUV", code.kind)) {
        field->layout = (sf_layout){.kind = code.kind == 'U' ? SF_STORED_UTF32 : SF_STORED_BYTES,
                                    .size = code.size,
                                    .big_endian = code.big_endian,
                                    .padding = SF_PADDED_WITH_ZEROS};
        field->problem = code.kind == 'V' ? "it is padding, or bytes of no type" : code.size ? NULL : "it has no bytes";
    } else {
        return false;
    }
    return true;
}

/* A complex number is a record of two floats, named as h5py names them. */
static sf_status add_code(type_code code, const char *text, sf_fields *fields, sf_error *error) {
    sf_record_field *field;
    if (code.kind != 'c') {
        SF_TRY(sf_fields_add(fields, &field, error));
        return describe(code, field) ? SF_OK : unknown(text, error);
    }
    for (size_t part = 0; part < 2; part++) {
        SF_TRY(add_code((type_code){'f', code.size % 8 ? 0 : code.size / 2, code.big_endian, ""}, text, fields, error));
        SF_TRY(sf_fields_nest(fields, fields->count - 1, part ? "i" : "r", part * code.size / 2, error));
    }
    return SF_OK;
}

sf_status sf_dtype_add_scalar(const char *text, sf_fields *fields, uint64_t *size, sf_error *error) {
    type_code code;
    if (strcmp(text, "|O") == 0 || strcmp(text, "|O8") == 0 || strcmp(text, "O") == 0)
        return sf_fail(error, "it holds pickled Python objects; save numbers, or text as array.astype(str)");
    if (!read_code(text, &code))
        return unknown(text, error);
    *size = code.size;
    return code.size > SF_LARGEST_ELEMENT ? too_large(error) : add_code(code, text, fields, error);
}

sf_status sf_dtype_repeat(sf_fields *fields, size_t first, int rank, const uint64_t *shape, uint64_t *size,
                          sf_error *error) {
    while (rank--) {
        if (shape[rank] > SF_LARGEST_ELEMENT || shape[rank] * *size > SF_LARGEST_ELEMENT)
            return too_large(error);
        sf_fields_repeat(fields, first, shape[rank], *size);
        *size *= shape[rank];
    }
    return SF_OK;
}

sf_status sf_dtype_append(sf_fields *fields, size_t first, const char *name, uint64_t size, uint64_t *record_size,
                          sf_error *error) {
    SF_TRY(sf_fields_nest(fields, first, name, *record_size, error));
    *record_size += size;
    return *record_size > SF_LARGEST_ELEMENT ? too_large(error) : SF_OK;
}

sf_status sf_dtype_check(const sf_dtype *dtype, sf_error *error) {
    size_t count = dtype->fields.count;
    if (!dtype->size || !count)
        return sf_fail(error, "its elements hold nothing");
    char **names = calloc(count, sizeof *names), *twice = NULL;
    if (!names)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        names[i] = dtype->fields.items[i].name;
    sf_strings_sort(&(sf_strings){names, count});
    for (size_t i = 1; i < count; i++)
        twice = strcmp(names[i - 1], names[i]) == 0 ? names[i] : twice;
    free(names);
    return twice ? sf_fail(error, "two fields are named %s", twice) : SF_OK;
}

static char *trimmed(char *text) {
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

/* Reads the "3" of "3f4", or the "(2,3)" of "(2,3)f4", and returns what follows, or NULL. */
static const char *read_shape(const char *text, int *rank, uint64_t *shape) {
    bool listed = *text == '(';
    for (text += listed; isdigit((unsigned char)*text) && *rank < SF_MOST_AXES;) {
        char *end;
        shape[(*rank)++] = strtoull(text, &end, 10);
        text = end + strspn(end, listed ? ", " : "");
    }
    return !listed ? text : *text == ')' ? text + 1 : NULL;
}

static sf_status add_typed(const char *text, sf_fields *fields, uint64_t *size, sf_error *error) {
    int rank = 0;
    uint64_t shape[SF_MOST_AXES];
    const char *scalar = read_shape(text, &rank, shape);
    if (!scalar)
        return unknown(text, error);
    for (size_t i = 0; i < SF_COUNT_OF(doubtful); i++)
        if (strcmp(scalar, doubtful[i].typed) == 0)
            return sf_fail(error, "%s means %s to some people and %s to others; write one of those", scalar,
                           doubtful[i].smaller, doubtful[i].larger);
    size_t first = fields->count;
    SF_TRY(sf_dtype_add_scalar(scalar, fields, size, error));
    return sf_dtype_repeat(fields, first, rank, shape, size, error);
}

/* Ends a member at the first comma outside parentheses, and returns the next one, or NULL. */
static char *cut_member(char *text) {
    for (bool inside = false; *text; text++) {
        inside = *text == '(' || (inside && *text != ')');
        if (*text == ',' && !inside) {
            *text = '\0';
            return text + 1;
        }
    }
    return NULL;
}

static sf_status parse_members(char *text, sf_dtype *dtype, sf_error *error) {
    for (size_t number = 0; text; number++) {
        char *member = text, numbered[24];
        text = cut_member(text);
        char *colon = strrchr(member, ':');
        if (!number && !text && !colon)
            return add_typed(trimmed(member), &dtype->fields, &dtype->size, error);
        if (colon)
            *colon = '\0';
        snprintf(numbered, sizeof numbered, "f%zu", number);
        const char *name = colon && *trimmed(member) ? trimmed(member) : numbered;
        size_t first = dtype->fields.count;
        uint64_t size;
        SF_TRY(add_typed(trimmed(colon ? colon + 1 : member), &dtype->fields, &size, error));
        SF_TRY(sf_dtype_append(&dtype->fields, first, name, size, &dtype->size, error));
    }
    return SF_OK;
}

sf_status sf_dtype_parse(const char *text, sf_dtype *dtype, sf_error *error) {
    *dtype = (sf_dtype){0};
    char *copy = strdup(text);
    sf_status status = copy ? parse_members(copy, dtype, error) : sf_out_of_memory(error);
    free(copy);
    return status == SF_OK ? sf_dtype_check(dtype, error) : status;
}

sf_status sf_dtype_parse_plain(const char *text, sf_layout *layout, sf_error *error) {
    sf_dtype dtype;
    sf_status status = sf_dtype_parse(text, &dtype, error);
    if (status == SF_OK) {
        const sf_record_field *field = dtype.fields.items;
        *layout = field->layout;
        if (*field->name || field->rank || field->problem || field->is_boolean || *field->unit.text ||
            layout->kind == SF_STORED_UTF32 ||
            (layout->kind == SF_STORED_FLOAT && layout->size != 4 && layout->size != 8))
            status = sf_fail(error, "'%s' is not an integer type, float32, float64 or bytes such as S16", text);
    }
    sf_fields_free(&dtype.fields);
    return status;
}
