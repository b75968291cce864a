/* Finds the format of an image or a sketch, and settles the type of its items. */
#include "io/saved/datasketches/format.h"
#include "io/saved/files.h"
#include "sketches/hash.h"

static const sf_image_format *const formats[] = {&sf_theta_image, &sf_hll_image, &sf_kll_image,
                                                 &sf_frequent_items_image, &sf_t_digest_image};

const sf_algorithm *sf_image_algorithm_at(size_t index) {
    return index < SF_COUNT_OF(formats) ? formats[index]->algorithm : NULL;
}

static const sf_image_format *format_of_algorithm(const sf_algorithm *algorithm) {
    for (size_t i = 0; i < SF_COUNT_OF(formats); i++)
        if (formats[i]->algorithm == algorithm)
            return formats[i];
    return NULL;
}

bool sf_image_needs_murmur3(const sf_algorithm *algorithm) {
    const sf_image_format *format = format_of_algorithm(algorithm);
    return format && !format->items;
}

sf_image_head sf_get_image_head(sf_cursor *in) {
    const uint64_t word = sf_get_u64(in);
    sf_image_head head;
    memcpy(&head, &word, sizeof head);
    return head;
}

sf_status sf_image_refuse_version(sf_image_head head, sf_error *error) {
    return sf_fail(error, "serial version %u is not read; serialize it in compact form with a present-day DataSketches",
                   head.version);
}

sf_status sf_image_cover(sf_summary *summary, sf_value value, sf_error *error) {
    summary->totals.knows_range = true;
    const void *values = sf_type_is_number(value.type) ? (const void *)&value.uint64 : &value.text;
    return sf_summary_update(summary, &(sf_array){.type = value.type, .count = 1, .values = values}, error);
}

static sf_status check_items(const sf_image_format *format, sf_items items, sf_error *error) {
    if (!format->items || format->items >> items & 1)
        return SF_OK;
    if (items == SF_ITEMS_UNKNOWN)
        sf_error_set(error, "a %s image does not record the type of its items; give --type", format->title);
    else
        sf_error_set(error, "a %s image cannot hold %s items; give --type", format->title, sf_items_names[items]);
    for (unsigned left = format->items; left; left &= left - 1) {
        const char *separator = left == format->items ? " " : left & (left - 1) ? ", " : " or ";
        sf_error_set(error, "%s%s%s", error->message, separator, sf_items_names[__builtin_ctz(left)]);
    }
    return SF_MISUSE;
}

/* The type that most programs read such an image as. */
static sf_items usual_items(const sf_image_format *format, const sf_summary *summary) {
    if (!format->items)
        return SF_ITEMS_UNKNOWN;
    if (summary->type == SF_FLOAT64 || format->algorithm->family == SF_QUANTILES)
        return SF_ITEMS_FLOAT64;
    return sf_type_is_number(summary->type) ? SF_ITEMS_INT64 : SF_ITEMS_STRING;
}

sf_status sf_image_write(sf_summary *summary, sf_family family, sf_image_terms *terms, sf_buffer *out,
                         sf_error *error) {
    sf_sketch *sketch;
    SF_TRY(sf_summary_sketch(summary, family, &sketch, error));
    const sf_image_format *format = format_of_algorithm(terms->algorithm = sketch->algorithm);
    if (!format)
        return sf_fail(error, "%s cannot be written for DataSketches", sketch->algorithm->name);
    if (summary->type == SF_TUPLE)
        return sf_fail(error, "DataSketches has no composite keys; scan one column");
    if (!format->items && (sketch->hashing.hash != SF_HASH_MURMUR3 || sketch->hashing.seed > UINT32_MAX))
        return sf_fail(error, "DataSketches hashes with murmur3 and a seed below 2^32");
    if (terms->items == SF_ITEMS_UNKNOWN || !format->items)
        terms->items = usual_items(format, summary);
    SF_TRY(check_items(format, terms->items, error));
    if (format->items && (terms->items == SF_ITEMS_STRING) != (summary->type == SF_TEXT))
        return sf_misuse(error, "%s values cannot be written as %s items", sf_type_name(summary->type),
                         sf_items_names[terms->items]);
    SF_TRY(format->write(summary, sketch, terms, out, error));
    return sf_buffer_status(out, error);
}

static sf_status find_format(const uint8_t *bytes, size_t length, const sf_image_format **format, sf_error *error) {
    static const char *const others[] = {[1] = "Theta Alpha", [2] = "updatable Theta", [4] = "Theta union",
                                         [8] = "quantiles",   [9] = "tuple",           [16] = "CPC",
                                         [17] = "REQ",        [18] = "Count-Min",      [21] = "Bloom filter"};
    if (length < sizeof(sf_image_head))
        return sf_fail(error, "too short for a DataSketches image");
    // The t-digest's own reference format starts with a small big-endian integer.
    const uint8_t family = !bytes[0] && !bytes[1] && !bytes[2] && bytes[3] ? sf_t_digest_image.family : bytes[2];
    for (size_t i = 0; i < SF_COUNT_OF(formats); i++)
        if ((*format = formats[i])->family == family)
            return SF_OK;
    static const char readable[] = "only compact Theta, HLL, KLL, frequent items and t-digest are read";
    if (family < SF_COUNT_OF(others) && others[family])
        return sf_fail(error, "this looks like a DataSketches %s image; %s", others[family], readable);
    return sf_fail(error, "not a DataSketches image (decode base64 or hex first); %s", readable);
}

static sf_status load(FILE *file, const char *path, sf_buffer *bytes, sf_error *error) {
    const uint64_t most = UINT64_C(1) << 31; // The length of a Java array.
    const sf_image_format *format;
    SF_TRY(sf_file_read_some(file, path, sizeof(sf_image_head), bytes, error));
    SF_TRY(sf_within(find_format(bytes->bytes, bytes->length, &format, error), error, "%s", path));
    return sf_file_read_some(file, path, most, bytes, error);
}

sf_status sf_image_load(const char *path, sf_buffer *bytes, sf_error *error) {
    FILE *file;
    SF_TRY(sf_file_open(path, &file, error));
    const sf_status status = load(file, path, bytes, error);
    fclose(file);
    return status;
}

static sf_status read_into(const sf_image_format *format, sf_cursor in, sf_image_terms *terms, sf_summary *summary,
                           sf_error *error) {
    summary->totals.knows_range = false;
    const sf_status status = format->read(&in, terms, summary, error);
    sf_cursor_require(&in, status != SF_OK || sf_cursor_left(&in) == 0);
    summary->totals.knows_rows = false;
    summary->totals.rows = 0;
    if (!in.failed)
        return sf_within(status, error, "%s image", format->title);
    if (!format->items)
        return sf_fail(error, "the %s image is damaged or cut short", format->title);
    return sf_fail(error, "the %s image is damaged or cut short, or its items are not of --type %s", format->title,
                   sf_items_names[terms->items]);
}

sf_status sf_image_read(const void *bytes, size_t length, sf_image_terms *terms, sf_summary **summary,
                        sf_error *error) {
    const sf_image_format *format;
    *summary = NULL;
    SF_TRY(find_format(bytes, length, &format, error));
    SF_TRY(check_items(format, terms->items, error));
    terms->algorithm = format->algorithm;
    if (!format->items)
        terms->hashing.hash = SF_HASH_MURMUR3;
    SF_TRY(sf_hashing_check(terms->hashing, error));
    sf_summary *made = sf_summary_create(sf_items_type(terms->items), &terms->hashing);
    if (!made)
        return sf_out_of_memory(error);
    const sf_status status = read_into(format, sf_cursor_over(bytes, length), terms, made, error);
    if (status == SF_OK)
        *summary = made;
    else
        sf_summary_destroy(made);
    return status;
}

/* Its first bytes alone would let many a file of raw numbers pass for an image. */
bool sf_image_file_is(const char *path, uint64_t seed) {
    sf_buffer bytes = {0};
    sf_error error = {.message = ""};
    bool is = false;
    const bool loaded = sf_image_load(path, &bytes, &error) == SF_OK;
    for (sf_items items = SF_ITEMS_FLOAT64; loaded && !is && items < SF_ITEMS_COUNT; items++) {
        sf_image_terms terms = {.items = items, .hashing = {SF_HASH_MURMUR3, seed}};
        sf_summary *summary = NULL;
        is = sf_image_read(bytes.bytes, bytes.length, &terms, &summary, &error) == SF_OK;
        sf_summary_destroy(summary);
    }
    sf_buffer_free(&bytes);
    return is;
}
