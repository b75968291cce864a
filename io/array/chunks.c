#include "io/array/chunks.h"

#include "io/codec/inflater.h"
#include "sketches/base/numbers.h"

#include <inttypes.h>

enum {
    LEAST_TILE_BYTES = 64 << 10,
    DECODING_BYTES = 48 << 20, /* a gzip chunk that needs more is decoded in parts, which is slower */
    PART_BYTES = 512 << 10,
    RUN_BYTES = 8 << 10, /* of tiny chunks that are copied as one */
    LARGEST_EXPECTED = 16 << 20,
    MOST_EXPECTED = 16,
    LEAST_VARYING_BYTES = 4, /* an element that varies has at least its length */
};

uint64_t sf_chunks_bytes(const sf_chunks *chunks) {
    uint64_t bytes = chunks->dataset->element_size;
    for (int axis = 0; axis < chunks->dataset->tiling.rank; axis++)
        if (__builtin_mul_overflow(bytes, chunks->shape[axis], &bytes))
            return UINT64_MAX;
    return bytes;
}

bool sf_chunks_are_as_wide(const sf_chunks *chunks, const uint64_t *extent) {
    for (int axis = 1; axis < chunks->dataset->tiling.rank; axis++)
        if (chunks->shape[axis] != extent[axis])
            return false;
    return true;
}

static uint64_t most_decoded(const sf_chunks *chunks) {
    return chunks->varies ? SF_LARGEST_CHUNK : chunks->bytes;
}

uint64_t sf_chunks_most_stored(const sf_chunks *chunks) {
    return chunks->is_filtered ? 2 * most_decoded(chunks) + (1 << 16) : most_decoded(chunks);
}

sf_status sf_chunks_start(sf_chunks *chunks, sf_error *error) {
    sf_dataset *dataset = chunks->dataset;
    chunks->bytes = sf_chunks_bytes(chunks);
    if (chunks->bytes > SF_LARGEST_CHUNK)
        return sf_fail(error, "its chunks hold over 4 GiB, which is the limit; store it in smaller ones");
    uint64_t stride = dataset->element_size;
    for (int place = dataset->tiling.rank - 1; place >= 0; place--) {
        const int axis = chunks->order ? chunks->order[place] : place;
        chunks->strides[axis] = stride;
        stride *= chunks->shape[axis];
    }
    return sf_tiling_join(&dataset->tiling, chunks->shape, LEAST_TILE_BYTES / dataset->element_size, error);
}

void sf_chunks_end(sf_chunks *chunks) {
    sf_inflater_close(chunks->inflater);
}

static sf_status blame(sf_status status, const sf_chunks *chunks, const uint64_t *origin, sf_error *error) {
    if (status != SF_OK)
        chunks->methods->blame(chunks->dataset, origin, error);
    return status;
}

/* A tile, grown at its start to the origin of the first chunk that meets it. */
static void cover(const sf_chunks *chunks, const sf_box *tile, sf_box *covered) {
    for (int axis = 0; axis < chunks->dataset->tiling.rank; axis++) {
        covered->origin[axis] = tile->origin[axis] - tile->origin[axis] % chunks->shape[axis];
        covered->extent[axis] = tile->origin[axis] + tile->extent[axis] - covered->origin[axis];
    }
}

/* Reading ahead. While tiles are fetched in their order, a second walk goes through their chunks before the first. */

static void aim_at_tile(sf_chunks *chunks, uint64_t position) {
    sf_box tile;
    sf_tiling_box(&chunks->dataset->tiling, chunks->ahead.position = position, &tile);
    memcpy(chunks->ahead.origin, tile.origin, (size_t)chunks->dataset->tiling.rank * sizeof *tile.origin);
}

static void aim_at_next_chunk(sf_chunks *chunks) {
    const sf_tiling *tiling = &chunks->dataset->tiling;
    sf_box tile;
    sf_tiling_box(tiling, chunks->ahead.position, &tile);
    if (!sf_box_step(tiling->rank, &tile, chunks->shape, chunks->ahead.origin))
        aim_at_tile(chunks, chunks->ahead.position + tiling->tile_elements);
}

static void start_looking_ahead(sf_chunks *chunks, uint64_t position) {
    const bool follows = position == chunks->next_position;
    chunks->next_position = position + chunks->dataset->tiling.tile_elements;
    if (follows && chunks->ahead.is_on)
        return;
    chunks->ahead.is_on = follows && chunks->direct && chunks->bytes <= LARGEST_EXPECTED;
    chunks->ahead.lead = 0;
    aim_at_tile(chunks, position);
}

/* Called before each chunk is fetched. It gives up for this tile once the format has no use for it. */
static void look_ahead(sf_chunks *chunks) {
    if (!chunks->ahead.is_on)
        return;
    while (chunks->ahead.lead <= MOST_EXPECTED && chunks->ahead.position < chunks->dataset->tiling.positions &&
           chunks->methods->expect(chunks->dataset, chunks->ahead.origin)) {
        chunks->ahead.lead++;
        aim_at_next_chunk(chunks);
    }
    chunks->ahead.is_on = chunks->ahead.lead > 0;
    chunks->ahead.lead -= chunks->ahead.is_on;
}

/* Whole chunks. */

/* A tile that is being put together. */
typedef struct {
    sf_chunks *chunks;
    sf_piece *piece;
    const sf_box *tile;
    sf_box covered;
    uint8_t *space; /* NULL until a written chunk is met, and if the format does the decoding */
    bool in_place;  /* each chunk is a run of the tile; the last may stick out */
} assembly;

/* The bytes of a chunk up to the end of its last element within the dataset. */
static uint64_t bytes_needed(const sf_chunks *chunks, const uint64_t *origin) {
    const sf_tiling *tiling = &chunks->dataset->tiling;
    uint64_t bytes = chunks->dataset->element_size;
    for (int axis = 0; axis < tiling->rank; axis++)
        bytes += (sf_min(chunks->shape[axis], tiling->dims[axis] - origin[axis]) - 1) * chunks->strides[axis];
    return bytes;
}

static uint64_t least_decoded(const sf_chunks *chunks, const uint64_t *origin) {
    if (chunks->varies)
        return chunks->bytes / chunks->dataset->element_size * LEAST_VARYING_BYTES;
    return chunks->may_be_short ? bytes_needed(chunks, origin) : chunks->bytes;
}

static sf_status wrong_length(uint64_t length, uint64_t wanted, sf_error *error) {
    return sf_fail(error, "it is damaged or cut short: it has %" PRIu64 " bytes instead of %" PRIu64, length, wanted);
}

/* Before any memory is spent on it. */
static sf_status check_size(const sf_chunks *chunks, const uint64_t *origin, sf_chunk chunk, sf_error *error) {
    if (chunk.size <= sf_chunks_most_stored(chunks) &&
        (chunk.size >= chunks->bytes ||
         sf_codecs_most_decoded(&chunks->codecs, chunk.size) >= least_decoded(chunks, origin)))
        return SF_OK;
    return chunks->is_filtered ? sf_fail(error, "it is damaged or cut short: its size is impossible")
                               : wrong_length(chunk.size, chunks->bytes, error);
}

static void copy_to_tile(const assembly *work, const uint64_t *origin, const uint8_t *elements) {
    const sf_chunks *chunks = work->chunks;
    const int rank = chunks->dataset->tiling.rank;
    uint64_t extent[SF_MOST_AXES], strides[SF_MOST_AXES];
    uint8_t *to = work->space;
    sf_strides_of(rank, work->tile->extent, chunks->dataset->element_size, strides);
    for (int axis = 0; axis < rank; axis++) {
        const uint64_t start = origin[axis] - work->tile->origin[axis];
        extent[axis] = sf_min(chunks->shape[axis], work->tile->extent[axis] - start);
        to += start * strides[axis];
    }
    sf_copy_strided(rank, extent, chunks->dataset->element_size, elements, chunks->strides, to, strides);
}

static uint8_t *place_of(const assembly *work, const uint64_t *origin) {
    return work->space + (*origin - *work->tile->origin) * *work->chunks->strides;
}

static sf_status decode(const assembly *work, const uint64_t *origin, sf_chunk chunk, sf_text bytes, sf_error *error) {
    const sf_chunks *chunks = work->chunks;
    SF_TRY(sf_codecs_undo(&chunks->codecs, chunk.skipped, chunks->isa, most_decoded(chunks),
                          work->in_place ? place_of(work, origin) : NULL, &bytes, error));
    if (chunks->varies)
        SF_TRY(chunks->methods->unpack(chunks->dataset, work->piece, &bytes, error));
    if (bytes.length != chunks->bytes && bytes.length < least_decoded(chunks, origin))
        return wrong_length(bytes.length, chunks->bytes, error);
    if (!work->in_place)
        copy_to_tile(work, origin, (const uint8_t *)bytes.bytes);
    return SF_OK;
}

/* How many of the tile's next chunks are plain, tiny, and adjoin this one. */
static size_t count_adjoining(const assembly *work, const uint64_t *origin, sf_chunk chunk) {
    const sf_chunks *chunks = work->chunks;
    if (!chunks->methods->count_adjoining || !work->in_place || chunks->is_filtered || chunk.size != chunks->bytes ||
        chunk.size > RUN_BYTES / 2 || !sf_chunks_are_as_wide(chunks, chunks->dataset->tiling.dims))
        return 0;
    const uint64_t in_tile = (*work->tile->origin + *work->tile->extent - 1 - *origin) / *chunks->shape;
    return chunks->methods->count_adjoining(chunks->dataset, origin, chunk,
                                            sf_min(in_tile, RUN_BYTES / chunk.size - 1));
}

/* Puts a written chunk in the tile, perhaps with some that follow it: then the origin and the size move on to those. */
static sf_status put_written(assembly *work, uint64_t *origin, sf_chunk *chunk, sf_error *error) {
    const sf_chunks *chunks = work->chunks;
    const sf_dataset *dataset = chunks->dataset;
    const size_t more = count_adjoining(work, origin, *chunk);
    chunk->size *= 1 + more;
    sf_part stored;
    SF_TRY(chunks->methods->read(chunks->dataset, origin, chunk, &stored, error));
    const uint64_t length = work->tile->elements * dataset->element_size;
    if (!work->space && !chunks->is_filtered && work->in_place && length <= sf_min(chunk->size, chunks->bytes)) {
        work->piece->bytes = stored.bytes;
        work->piece->is_stored = !chunks->varies && dataset->readers == 1;
        work->piece->attached = stored.stretch;
        work->piece->detach = sf_stretch_release;
        return SF_OK;
    }
    sf_status status = SF_OK;
    if (!work->space)
        work->space =
            sf_piece_space(work->piece, work->in_place ? sf_divide_up(length, chunks->bytes) * chunks->bytes : length);
    if (!work->space)
        status = sf_out_of_memory(error);
    else if (more)
        memcpy(place_of(work, origin), stored.bytes, chunk->size);
    else
        status = decode(work, origin, *chunk, (sf_text){(const char *)stored.bytes, chunk->size}, error);
    sf_stretch_release(stored.stretch);
    *origin += more * *chunks->shape;
    return status;
}

static sf_status put_unwritten(const assembly *work, const uint64_t *origin, sf_error *error) {
    const sf_chunks *chunks = work->chunks;
    const int rank = chunks->dataset->tiling.rank;
    sf_box box;
    memcpy(box.origin, origin, (size_t)rank * sizeof *origin);
    memcpy(box.extent, chunks->shape, (size_t)rank * sizeof *origin);
    uint8_t *marks = sf_piece_marks(work->piece, false);
    if (!marks)
        return sf_out_of_memory(error);
    sf_copy_box(rank, 1, &box, &(uint8_t){1}, true, work->tile, marks);
    if (!work->space)
        return SF_OK;
    const uint8_t *fill;
    SF_TRY(chunks->methods->fill(chunks->dataset, origin, &fill, error));
    sf_copy_box(rank, chunks->dataset->element_size, &box, fill, true, work->tile, work->space);
    return SF_OK;
}

/* Goes through the chunks that meet the tile, and sums their stored sizes. Unwritten ones are filled in only once the
 * tile proves to have another. */
static sf_status assemble(assembly *work, uint64_t *stored, sf_error *error) {
    sf_chunks *chunks = work->chunks;
    const int rank = chunks->dataset->tiling.rank;
    uint64_t origin[SF_MOST_AXES], earlier[SF_MOST_AXES], leading_gap = 0;
    memcpy(origin, work->covered.origin, sizeof origin);
    do {
        sf_chunk chunk;
        look_ahead(chunks);
        SF_TRY(blame(chunks->methods->find(chunks->dataset, origin, &chunk, error), chunks, origin, error));
        if (chunk.size && chunks->direct) {
            SF_TRY(blame(check_size(chunks, origin, chunk, error), chunks, origin, error));
            SF_TRY(blame(put_written(work, origin, &chunk, error), chunks, origin, error));
        }
        if (!chunk.size && *stored)
            SF_TRY(put_unwritten(work, origin, error));
        *stored += chunk.size;
        leading_gap += !*stored;
    } while (sf_box_step(rank, &work->covered, chunks->shape, origin));
    memcpy(earlier, work->covered.origin, sizeof earlier);
    for (; *stored && leading_gap; leading_gap--) {
        SF_TRY(put_unwritten(work, earlier, error));
        sf_box_step(rank, &work->covered, chunks->shape, earlier);
    }
    return SF_OK;
}

/* Unwritten storage. */

/* No position from the tile's place on the first axis up to this one has storage. */
static uint64_t unwritten_until(const sf_chunks *chunks, const sf_box *tile) {
    const sf_tiling *tiling = &chunks->dataset->tiling;
    const uint64_t first = tiling->rank ? chunks->methods->next_written(chunks->dataset, *tile->origin) : 0;
    if (!first)
        return 0;
    const uint64_t point[SF_MOST_AXES] = {first};
    return first < *tiling->dims ? sf_tiling_position(tiling, point) : tiling->positions;
}

static sf_status fetch_unwritten(sf_chunks *chunks, const sf_box *tile, sf_piece *piece, sf_error *error) {
    const uint8_t *fill;
    SF_TRY(chunks->methods->fill(chunks->dataset, tile->origin, &fill, error));
    piece->count = sf_max(unwritten_until(chunks, tile), piece->first + piece->count) - piece->first;
    sf_piece_leave_unwritten(piece, fill);
    return SF_OK;
}

static sf_status fetch_tile(sf_chunks *chunks, const sf_box *tile, sf_piece *piece, sf_error *error) {
    sf_dataset *dataset = chunks->dataset;
    assembly work = {chunks, piece, tile,
                     .in_place = !chunks->order && !chunks->varies && sf_chunks_are_as_wide(chunks, tile->extent)};
    cover(chunks, tile, &work.covered);
    start_looking_ahead(chunks, piece->first);
    uint64_t stored = 0;
    const sf_status status = assemble(&work, &stored, error);
    sf_codecs_trim();
    SF_TRY(status);
    if (!stored)
        return fetch_unwritten(chunks, tile, piece, error);
    const bool is_plain = !chunks->is_filtered && !chunks->varies;
    if (!piece->is_stored)
        *dataset->bytes_read += is_plain ? sf_min(stored, tile->elements * dataset->element_size) : stored;
    return chunks->direct ? SF_OK : chunks->methods->read_tile(dataset, tile, piece, error);
}

/* Parts of a huge chunk. */

/* The planes of a chunk that is just gzip, perhaps after a shuffle of whole elements; otherwise 0. */
static size_t count_planes(const sf_chunks *chunks) {
    const sf_codecs *codecs = &chunks->codecs;
    const size_t size = chunks->dataset->element_size;
    if (!codecs->count || codecs->count > 2 || codecs->steps[codecs->count - 1].kind != SF_CODEC_ZLIB)
        return 0;
    const bool is_shuffled = codecs->steps->kind == SF_CODEC_SHUFFLE && codecs->steps->element_size == size;
    return codecs->count == 1 ? 1 : is_shuffled && size <= SF_MOST_PLANES ? size : 0;
}

/* Gives the chunk an offset only if it is to be decoded in parts. Several readers would each start it anew. */
static sf_status find_huge_chunk(sf_chunks *chunks, const sf_box *tile, sf_chunk *chunk, int *file, sf_error *error) {
    sf_dataset *dataset = chunks->dataset;
    const uint64_t held = chunks->bytes * (uint64_t)chunks->codecs.count;
    *chunk = (sf_chunk){0};
    if (held + chunks->bytes < DECODING_BYTES || !chunks->direct || !chunks->methods->locate || !count_planes(chunks) ||
        dataset->readers > 1 || !dataset->tiling.in_order || !sf_chunks_are_as_wide(chunks, tile->extent) ||
        *tile->extent > *chunks->shape)
        return SF_OK;
    SF_TRY(chunks->methods->find(dataset, tile->origin, chunk, error));
    if (held + chunk->size > DECODING_BYTES)
        *file = chunks->methods->locate(dataset, tile->origin, chunk);
    if (held + chunk->size <= DECODING_BYTES || chunk->skipped)
        chunk->offset = 0;
    return SF_OK;
}

static sf_status fetch_part(sf_chunks *chunks, int file, sf_chunk chunk, uint64_t position, sf_piece *piece,
                            sf_error *error) {
    const sf_tiling *tiling = &chunks->dataset->tiling;
    const size_t size = chunks->dataset->element_size, planes = count_planes(chunks), units = size / sf_max(planes, 1);
    const uint64_t first = position - piece->first, left = piece->count - first;
    if (!sf_inflater_reaches(chunks->inflater, chunk.offset, first * units)) {
        sf_inflater_close(chunks->inflater);
        chunks->inflater = NULL;
        SF_TRY(sf_inflater_open(file, chunk.offset, chunk.size, planes, chunks->bytes / size * units, chunks->isa,
                                &chunks->inflater, error));
        *chunks->dataset->bytes_read += chunk.size;
    }
    piece->first = position;
    // The last line comes whole, so that a reader of one component also gets to the checksum.
    const uint64_t part = PART_BYTES / size + 1, line = tiling->rank > 1 ? tiling->dims[tiling->rank - 1] : 0;
    piece->count = left < part + line ? left : part;
    uint8_t *space = sf_piece_space(piece, piece->count * size);
    if (!space)
        return sf_out_of_memory(error);
    SF_TRY(sf_inflater_read(chunks->inflater, first * units, piece->count * units, space, error));
    return piece->count == left ? sf_inflater_finish(chunks->inflater, error) : SF_OK;
}

sf_status sf_chunks_fetch(sf_chunks *chunks, uint64_t position, sf_piece *piece, sf_error *error) {
    sf_box tile = {0};
    sf_piece_start_tile(piece, &chunks->dataset->tiling, position, &tile);
    if (unwritten_until(chunks, &tile) > piece->first)
        return fetch_unwritten(chunks, &tile, piece, error);
    sf_chunk huge;
    int file = -1;
    SF_TRY(find_huge_chunk(chunks, &tile, &huge, &file, error));
    if (!huge.offset)
        return fetch_tile(chunks, &tile, piece, error);
    return blame(fetch_part(chunks, file, huge, position, piece, error), chunks, tile.origin, error);
}
