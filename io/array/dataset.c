#include "io/array/dataset.h"

#include "sketches/base/array.h"

/* What is kept of the pieces that no reader holds, so that the readers of one dataset may take turns over it. */
enum { SHARED_BYTES = 16 << 20, MOST_SHARED_PIECES = 256 };

void *sf_dataset_create(size_t size, const sf_dataset_methods *methods, uint64_t *bytes_read) {
    sf_dataset *dataset = calloc(1, size);
    if (dataset) {
        dataset->methods = methods;
        dataset->bytes_read = bytes_read;
        dataset->holders = 1;
    }
    return dataset;
}

sf_dataset *sf_dataset_hold(sf_dataset *dataset) {
    dataset->holders++;
    return dataset;
}

static void empty(sf_piece *piece) {
    if (piece->attached)
        piece->detach(piece->attached);
    *piece = (sf_piece){.room = piece->room, .marks = piece->marks};
}

void sf_dataset_release(sf_dataset *dataset) {
    if (!dataset || --dataset->holders)
        return;
    for (size_t i = 0; i < dataset->piece_count; i++) {
        empty(dataset->pieces[i]);
        sf_buffer_free(&dataset->pieces[i]->room);
        sf_buffer_free(&dataset->pieces[i]->marks);
        free(dataset->pieces[i]);
    }
    free(dataset->pieces);
    if (dataset->registered)
        *dataset->registered = NULL;
    sf_dataset_release(dataset->categories);
    sf_dataset_release(dataset->mask);
    sf_conventions_free(&dataset->conventions);
    sf_fields_free(&dataset->fields);
    dataset->methods->close(dataset);
}

void sf_piece_release(sf_piece *piece) {
    if (piece)
        piece->holders--;
}

static sf_piece *find_piece(const sf_dataset *dataset, uint64_t position) {
    for (size_t i = 0; i < dataset->piece_count; i++)
        if (position - dataset->pieces[i]->first < dataset->pieces[i]->count)
            return dataset->pieces[i];
    return NULL;
}

/* The piece to fill anew, or NULL if there should be one more. A lone reader reuses one, which stays in the cache. */
static sf_piece *spare_piece(const sf_dataset *dataset) {
    sf_piece *oldest = NULL;
    uint64_t bytes = 0;
    for (size_t i = 0; i < dataset->piece_count; i++) {
        sf_piece *piece = dataset->pieces[i];
        bytes += piece->repeated ? piece->room.capacity : piece->count * dataset->element_size;
        if (!piece->holders && (!oldest || piece->last_use < oldest->last_use))
            oldest = piece;
    }
    return dataset->readers > 1 && bytes < SHARED_BYTES && dataset->piece_count < MOST_SHARED_PIECES ? NULL : oldest;
}

static sf_piece *add_piece(sf_dataset *dataset) {
    sf_piece *piece = calloc(1, sizeof *piece),
             **slot = piece ? SF_APPEND(dataset->pieces, dataset->piece_count) : NULL;
    if (!slot) {
        free(piece);
        return NULL;
    }
    return *slot = piece;
}

static sf_status fetch_piece(sf_dataset *dataset, uint64_t position, sf_piece **fetched, sf_error *error) {
    sf_piece *piece = spare_piece(dataset);
    if (!piece && !(piece = add_piece(dataset)))
        return sf_out_of_memory(error);
    empty(piece);
    sf_status status = dataset->methods->fetch(dataset, position, piece, error);
    if (status == SF_OK)
        *fetched = piece;
    else
        empty(piece);
    return status;
}

sf_status sf_dataset_turn_to(sf_dataset *dataset, uint64_t position, sf_piece **piece, sf_error *error) {
    if (*piece && position - (*piece)->first < (*piece)->count)
        return SF_OK;
    sf_piece_release(*piece);
    *piece = find_piece(dataset, position);
    if (!*piece)
        SF_TRY(fetch_piece(dataset, position, piece, error));
    (*piece)->holders++;
    (*piece)->last_use = ++dataset->uses;
    return SF_OK;
}

uint8_t *sf_piece_space(sf_piece *piece, size_t length) {
    piece->room.length = 0;
    uint8_t *space = sf_put_space(&piece->room, length);
    piece->bytes = space;
    return space;
}

void sf_piece_leave_unwritten(sf_piece *piece, const uint8_t *fill) {
    static const uint8_t mark = 1;
    piece->bytes = fill;
    piece->repeated = true;
    piece->unwritten = &mark;
}

uint8_t *sf_piece_marks(sf_piece *piece, bool unwritten) {
    if (piece->unwritten)
        return piece->marks.bytes;
    piece->marks.length = 0;
    uint8_t *marks = sf_put_space(&piece->marks, piece->count);
    piece->unwritten = marks;
    return marks ? memset(marks, unwritten, piece->count) : NULL;
}

void sf_piece_start_tile(sf_piece *piece, const sf_tiling *tiling, uint64_t position, sf_box *box) {
    sf_tiling_box(tiling, position, box);
    piece->first = position - position % tiling->tile_elements;
    piece->count = box->elements;
}
