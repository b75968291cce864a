#include "io/array/tiling.h"

#include "sketches/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MOST_POSITIONS (UINT64_C(1) << 60)

static bool multiply(uint64_t *product, uint64_t factor) {
    return !__builtin_mul_overflow(*product, factor, product) && *product <= MOST_POSITIONS;
}

/* Tiles are in order if each is a run of consecutive elements, and only the very last may be short. */
static bool lies_in_order(const sf_tiling *tiling) {
    int cut = tiling->rank - 1;
    while (cut > 0 && tiling->tile[cut] == tiling->dims[cut])
        cut--;
    for (int axis = 0; axis < cut; axis++)
        if (tiling->tile[axis] > 1 || (tiling->dims[axis] > 1 && tiling->dims[cut] % tiling->tile[cut]))
            return false;
    return true;
}

static sf_status measure(sf_tiling *tiling, sf_error *error) {
    bool fits = true;
    tiling->elements = tiling->tile_elements = tiling->positions = 1;
    for (int axis = 0; axis < tiling->rank; axis++) {
        uint64_t tile = tiling->tile[axis] = sf_max(1, sf_min(tiling->tile[axis], tiling->dims[axis]));
        fits = fits && multiply(&tiling->elements, tiling->dims[axis]) && multiply(&tiling->tile_elements, tile) &&
               multiply(&tiling->positions, sf_divide_up(tiling->dims[axis], tile)) &&
               multiply(&tiling->positions, tile);
    }
    tiling->in_order = !tiling->elements || lies_in_order(tiling);
    if (tiling->in_order)
        tiling->positions = tiling->elements;
    return fits ? SF_OK : sf_fail(error, "it has more than 2^60 elements, which is the limit");
}

sf_status sf_tiling_start(sf_tiling *tiling, int rank, const uint64_t *dims, sf_error *error) {
    tiling->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        tiling->dims[axis] = tiling->tile[axis] = dims[axis];
    return measure(tiling, error);
}

sf_status sf_tiling_join(sf_tiling *tiling, const uint64_t *unit, uint64_t least, sf_error *error) {
    memmove(tiling->tile, unit, (size_t)tiling->rank * sizeof *unit);
    SF_TRY(measure(tiling, error));
    for (int axis = tiling->rank - 1; axis >= 0 && tiling->tile_elements < least; axis--) {
        tiling->tile[axis] *= sf_divide_up(least, tiling->tile_elements);
        SF_TRY(measure(tiling, error));
    }
    return SF_OK;
}

sf_status sf_tiling_slice(sf_tiling *tiling, const uint64_t *unit, uint64_t most, sf_error *error) {
    for (int axis = tiling->rank - 1; axis >= 0; axis--) {
        tiling->tile[axis] = sf_max(1, sf_min(sf_min(unit[axis], tiling->dims[axis]), most));
        most /= tiling->tile[axis];
    }
    return measure(tiling, error);
}

void sf_tiling_box(const sf_tiling *tiling, uint64_t position, sf_box *box) {
    uint64_t number = position / tiling->tile_elements;
    box->elements = 1;
    for (int axis = tiling->rank - 1; axis >= 0; axis--) {
        uint64_t across = sf_divide_up(tiling->dims[axis], tiling->tile[axis]);
        box->origin[axis] = number % across * tiling->tile[axis];
        box->extent[axis] = sf_min(tiling->tile[axis], tiling->dims[axis] - box->origin[axis]);
        box->elements *= box->extent[axis];
        number /= across;
    }
}

uint64_t sf_tiling_position(const sf_tiling *tiling, const uint64_t *point) {
    uint64_t number = 0;
    for (int axis = 0; axis < tiling->rank; axis++)
        number = number * sf_divide_up(tiling->dims[axis], tiling->tile[axis]) + point[axis] / tiling->tile[axis];
    return number * tiling->tile_elements;
}

void sf_strides_of(int rank, const uint64_t *shape, uint64_t element_size, uint64_t *strides) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        strides[axis] = element_size;
        element_size *= shape[axis];
    }
}

bool sf_box_step(int rank, const sf_box *box, const uint64_t *steps, uint64_t *point) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        point[axis] += steps ? steps[axis] : 1;
        if (point[axis] < box->origin[axis] + box->extent[axis])
            return true;
        point[axis] = box->origin[axis];
    }
    return false;
}

static inline void copy_each(size_t size, uint64_t count, const uint8_t *from, size_t from_stride, uint8_t *to,
                             size_t to_stride) {
    for (uint64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

static void copy_line(size_t size, uint64_t count, const uint8_t *from, size_t from_stride, uint8_t *to,
                      size_t to_stride) {
    if (size == 8)
        copy_each(8, count, from, from_stride, to, to_stride);
    else if (size == 4)
        copy_each(4, count, from, from_stride, to, to_stride);
    else if (size == 2)
        copy_each(2, count, from, from_stride, to, to_stride);
    else if (size == 1)
        copy_each(1, count, from, from_stride, to, to_stride);
    else
        copy_each(size, count, from, from_stride, to, to_stride);
}

/* Goes along the long side of a narrow array, in strips that stay in the cache. */
static void copy_by_columns(const uint64_t *extent, size_t size, const uint8_t *from, const uint64_t *from_strides,
                            uint8_t *to, const uint64_t *to_strides) {
    enum { STRIP = 64 };
    for (uint64_t row = 0; row < extent[0]; row += STRIP)
        for (uint64_t column = 0; column < extent[1]; column++)
            copy_line(size, sf_min(STRIP, extent[0] - row), from + row * from_strides[0] + column * from_strides[1],
                      from_strides[0], to + row * to_strides[0] + column * to_strides[1], to_strides[0]);
}

void sf_copy_strided(int rank, const uint64_t *extent, size_t size, const uint8_t *from, const uint64_t *from_strides,
                     uint8_t *to, const uint64_t *to_strides) {
    // Last axes that are unbroken on both sides are one large element.
    while (rank > 0 && (extent[rank - 1] == 1 || (from_strides[rank - 1] == size && to_strides[rank - 1] == size)))
        size *= extent[--rank];
    if (rank <= 0) {
        memcpy(to, from, size);
    } else if (rank == 1) {
        copy_line(size, *extent, from, *from_strides, to, *to_strides);
    } else if (rank == 2 && extent[0] > extent[1] && (extent[1] < 8 || from_strides[0] < from_strides[1])) {
        copy_by_columns(extent, size, from, from_strides, to, to_strides);
    } else {
        for (uint64_t i = 0; i < *extent; i++)
            sf_copy_strided(rank - 1, extent + 1, size, from + i * *from_strides, from_strides + 1,
                            to + i * *to_strides, to_strides + 1);
    }
}

void sf_copy_box(int rank, size_t size, const sf_box *from_box, const uint8_t *from, bool repeated,
                 const sf_box *to_box, uint8_t *to) {
    uint64_t extent[SF_MOST_AXES], from_strides[SF_MOST_AXES], to_strides[SF_MOST_AXES];
    sf_strides_of(rank, from_box->extent, repeated ? 0 : size, from_strides);
    sf_strides_of(rank, to_box->extent, size, to_strides);
    for (int axis = 0; axis < rank; axis++) {
        uint64_t from_origin = from_box->origin[axis], to_origin = to_box->origin[axis];
        uint64_t start = sf_max(from_origin, to_origin);
        extent[axis] = sf_min(from_origin + from_box->extent[axis], to_origin + to_box->extent[axis]) - start;
        from += (start - from_origin) * from_strides[axis];
        to += (start - to_origin) * to_strides[axis];
    }
    sf_copy_strided(rank, extent, size, from, from_strides, to, to_strides);
}

sf_shape_text sf_shape_format(int rank, const uint64_t *shape, const char *between) {
    sf_shape_text shown = {"scalar"};
    for (int axis = 0, length = 0; axis < rank; axis++)
        length += snprintf(shown.text + length, sizeof shown.text - (size_t)length, "%s%" PRIu64, axis ? between : "",
                           shape[axis]);
    return shown;
}
