/* A filter as bytes; filter.h has the layout. */
#include "sketches/filter/filter.h"

enum { OPEN = 1, DELETABLE = 2, WIDE = 4, RATED = 8, MOST_WIDTH = 64 };

static bool map_has_values(const sf_filter *filter, bool open) {
    return open || filter->deletable || filter->wide;
}

sf_status sf_filter_put_head(sf_filter *filter, sf_buffer *out, sf_error *error) {
    SF_TRY(sf_filter_settle(filter, error));
    const bool open = filter->table.bytes;
    sf_put_u8(out, (open ? OPEN : 0) | (filter->deletable ? DELETABLE : 0) | (filter->wide ? WIDE : 0) |
                       (filter->sized_rate > 0 ? RATED : 0));
    if (filter->sized_rate > 0)
        sf_put_f64(out, filter->sized_rate);
    sf_put_varint(out, filter->table.shape.cells);
    sf_put_varint(out, filter->table.shape.width);
    sf_put_varint(out, filter->budget);
    sf_put_word_map(out, &filter->map, map_has_values(filter, open));
    if (open)
        sf_put_varint(out, filter->table.count);
    return sf_buffer_status(out, error);
}

sf_status sf_filter_encode(sf_sketch *sketch, sf_buffer *out, sf_error *error) {
    sf_filter *filter = (sf_filter *)sketch;
    SF_TRY(sf_filter_put_head(filter, out, error));
    sf_put_bytes(out, filter->table.bytes, filter->table.size);
    return SF_OK;
}

sf_status sf_filter_encoded_size(sf_filter *filter, size_t *size, sf_error *error) {
    enum { AROUND_SEED = 3 + sizeof(uint32_t) }; // See sketch.h.
    sf_buffer head = {0};
    sf_put_varint(&head, filter->sketch.hashing.seed);
    sf_status status = sf_filter_put_head(filter, &head, error);
    *size = AROUND_SEED + head.length + filter->table.size;
    sf_buffer_free(&head);
    return status;
}

/* Keeps a table of the right size: its pages are already there. */
static sf_status prepare_table(sf_filter *filter, sf_filter_shape shape, bool open, sf_error *error) {
    if (open && filter->table.bytes && filter->table.size == sf_filter_kind(filter)->table_size(shape)) {
        filter->table.shape = shape;
        return SF_OK;
    }
    sf_filter_table_free(&filter->table);
    filter->table.shape = shape;
    return open ? sf_filter_table_create(filter, shape, &filter->table, error) : SF_OK;
}

sf_status sf_filter_get_head(sf_filter *filter, sf_cursor *in, size_t most_bytes, sf_error *error) {
    const struct sf_filter_queries *kind = sf_filter_kind(filter);
    SF_TRY(sf_filter_settle(filter, error));
    const unsigned flags = sf_get_u8(in);
    filter->sized_rate = flags & RATED ? sf_get_f64(in) : 0;
    sf_cursor_require(in, !(flags & RATED) || (filter->sized_rate > 0 && filter->sized_rate <= 1));
    const uint64_t cells = sf_get_varint(in), width = sf_get_varint(in);
    const sf_filter_shape shape = {cells, (unsigned)width};
    const size_t size = cells && width <= MOST_WIDTH ? kind->table_size(shape) : 0;
    const bool open = flags & OPEN;
    filter->deletable = flags & DELETABLE;
    filter->wide = flags & WIDE;
    filter->budget = sf_get_varint(in);
    sf_cursor_require(in, flags < 2 * RATED && (kind->remove || !filter->deletable));
    sf_cursor_require(in, (kind->takes_wide || !filter->wide) && (kind->settle || !filter->budget));
    sf_cursor_require(in, size ? !open || size <= most_bytes : !open && !cells && !width);

    sf_word_map_free(&filter->map);
    SF_TRY(sf_get_word_map(in, &filter->map, map_has_values(filter, open), error));
    SF_TRY(prepare_table(filter, shape, open, error));
    filter->table.count = open ? sf_get_varint(in) : 0;
    return sf_cursor_status(in, error);
}

sf_status sf_filter_decode(sf_sketch *sketch, sf_cursor *in, sf_error *error) {
    sf_filter *filter = (sf_filter *)sketch;
    SF_TRY(sf_filter_get_head(filter, in, sf_cursor_left(in), error));
    const void *bytes = sf_get_bytes(in, filter->table.size);
    if (bytes && filter->table.bytes) {
        memcpy(filter->table.bytes, bytes, filter->table.size);
        sf_cursor_require(in, sf_filter_kind(filter)->check(filter));
    }
    return SF_OK;
}
